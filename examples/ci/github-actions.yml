# Copy to .github/workflows/. The job fails on a race, and keeps the report either way.
name: cache races
on: [push, pull_request]

jobs:
  search:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22, cache: npm }
      - run: npm ci
      - run: npx --no sim run --strategy cache.strategy.mjs --readers 2 --writers 2 --html races.html --junit races.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cache-races
          path: races.*
