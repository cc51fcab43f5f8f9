#!/usr/bin/env bash
# The second step of Trunk's post-build hook. It adds the workers to the site, in a folder named after their content so that a cache
# never pairs a new page with an old worker, and tells the service worker of all the files.
set -euo pipefail

bound=${CARGO_TARGET_DIR:-target}/workers-${TRUNK_BUILD_CARGO_PROFILE:-app}
cp public/worker.js public/bridge.js public/bridge-start.js "$bound"
robots=$(tools/build/robots.sh)
node_modules/.bin/esbuild public/boot.js --bundle --format=esm --minify --log-level=error |
  tools/build/patch.sh - "s/ROBOTS_FOLDER/$robots/" >"$bound/boot.js"

folder=workers-$(cat "$bound"/* | cksum | cut -d ' ' -f 1)
cp -R "$bound" "$TRUNK_STAGING_DIR/$folder"
page=$TRUNK_STAGING_DIR/index.html
tools/build/patch.sh "$page" "s/WORKERS_FOLDER/$folder/g" >"$page.new"
mv "$page.new" "$page"

# The service worker learns the build's files, and a name that the page bears too.
cd "$TRUNK_STAGING_DIR"
files=$(find . -type f ! -name index.html | sed 's|^\./||' | sort | tr '\n' ' ')
build=build-$(cat $files index.html | cksum | cut -d ' ' -f 1)
echo "<!-- $build -->" >>index.html
"$OLDPWD/tools/build/patch.sh" "$OLDPWD/public/service-worker.js" "s/BUILD_NAME/$build/" "s|BUILD_FILES|${files% }|" >service-worker.js
