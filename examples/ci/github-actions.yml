# Copy to .github/workflows/. The job fails on a race that the gate does not tolerate, and keeps the report either way.
name: cache races
on: [push, pull_request]
permissions:
  contents: read

jobs:
  search:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with: { node-version: 24, cache: npm }
      - run: npm ci
      - run: npx --no sim run --strategy cache.strategy.mjs --max-stale 2m --html races.html --junit races.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: cache-races
          path: races.*
