# Copy to .github/workflows/. Four machines share the search, and the last job gives the verdict.
name: cache races, sharded
on: [push, pull_request]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version: 24, cache: npm }
      - run: npm ci
      # A race (exit code 1) is for the report to show. An error still fails this step.
      - run: npx --no sim run --strategy cache.strategy.mjs --shard ${{ matrix.shard }}/4 --json > shard-${{ matrix.shard }}.json || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json

  report:
    needs: shard
    # A skipped job would count as a pass. With a shard missing, sim report fails.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version: 24, cache: npm }
      - run: npm ci
      - uses: actions/download-artifact@v8
        with: { pattern: shard-*, merge-multiple: true }
      - run: npx --no sim report shard-*.json --html races.html --junit races.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: cache-races
          path: races.*
