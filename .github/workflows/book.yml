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
  # Not on main: it could stop between the push and the deployment.
  cancel-in-progress: ${{ github.ref != 'refs/heads/main' }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 75
    env:
      CHROMIUM: google-chrome  # on the runner already; Ubuntu's own Chromium is a snap
      BOOK_REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
      BOOK_SITE_URL: ${{ vars.BOOK_SITE_URL }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('encoder_lib/pretrained/pins.py') }}
      - run: .ci/run TORCH=cpu
      - run: .venv/bin/python -m booktools.pdf
      - uses: actions/upload-artifact@v7
        with:
          name: site
          path: _build/html
      - uses: actions/upload-artifact@v7
        with:
          name: pdf
          path: _build/pdf

  # Runs once the repository variable BOOK_SITE_URL is set: see docs/publishing.md.
  publish:
    if: github.ref == 'refs/heads/main' && vars.BOOK_SITE_URL != ''
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: site
          path: site
      - run: gh auth setup-git
      # Colab opens notebooks from the branch, and a notebook downloaded earlier needs its own wheel.
      - name: Add the earlier wheels, and push the site to gh-pages
        id: branch
        shell: bash
        run: |
          remote="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          # On a line of its own, so that a failure is not taken for a first publication.
          published=$(git ls-remote "$remote" refs/heads/gh-pages)
          if [ -n "$published" ]; then
            git clone --quiet --depth 1 --branch gh-pages "$remote" earlier
            find earlier -path 'earlier/wheels/*.whl' -print0 | xargs -0r cp -t site/wheels
          fi
          cd site
          find wheels -name '*.whl' -printf '<a href="%f">%f</a>\n' | sort > wheels/index.html
          touch .nojekyll
          git init --quiet --initial-branch gh-pages
          git add --all
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --quiet --message "Publish $GITHUB_SHA"
          git push --force "$remote" gh-pages
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - uses: actions/deploy-pages@v5
        id: deploy
