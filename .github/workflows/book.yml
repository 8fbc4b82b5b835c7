name: book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: book-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    env:
      CHROMIUM: google-chrome  # on the runner already; Ubuntu's own Chromium is a snap
      BOOK_REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
      BOOK_SITE_URL: ${{ vars.BOOK_SITE_URL }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('encoder_lib/pretrained/**') }}
      - run: .ci/run
      - run: .venv/bin/python -m booktools.pdf
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: pdf
          path: _build/pdf

  # Runs once the repository variable BOOK_SITE_URL is set. The site goes to a branch, and not
  # straight to Pages, because Colab can open a notebook only from a branch.
  publish:
    if: github.ref == 'refs/heads/main' && vars.BOOK_SITE_URL != ''
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: site
      - name: Push the site to gh-pages
        run: |
          touch .nojekyll
          git init --quiet --initial-branch gh-pages
          git add --all
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --quiet --message "Publish $GITHUB_SHA"
          gh auth setup-git
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" gh-pages
