#!/usr/bin/env bash
# The second half of Trunk's post-build hook. It adds the two workers to the site, in a folder named after their content so that
# a cache never pairs a new page with an old worker. Trunk's own worker support would neither name them so nor
# spare the engine its post-processing when only the page has changed.
set -euo pipefail

unset RUSTFLAGS
target=${CARGO_TARGET_DIR:-target}
bound=$target/workers
mkdir -p "$bound"

for pair in reader:reader engine:release; do
  name=${pair%:*} profile=${pair#*:}
  cargo build --locked --profile "$profile" --target wasm32-unknown-unknown --package "episcope-$name-worker"
  module=$target/wasm32-unknown-unknown/$profile/episcope_${name}_worker.wasm
  if [[ $module -nt $bound/${name}_bg.wasm ]]; then
    wasm-bindgen --target web --no-typescript --remove-name-section --remove-producers-section \
      --out-dir "$bound" --out-name "$name" "$module"
  fi
done
cp public/worker.js public/bridge.js public/bridge-start.js "$bound"
robots=$(tools/build/robots.sh)
node_modules/.bin/esbuild public/boot.js --bundle --format=esm --minify --log-level=error |
  sed "s/ROBOTS_FOLDER/$robots/" >"$bound/boot.js"

folder=workers-$(cat "$bound"/* | cksum | cut -d ' ' -f 1)
cp -R "$bound" "$TRUNK_STAGING_DIR/$folder"
page=$TRUNK_STAGING_DIR/index.html
sed "s/WORKERS_FOLDER/$folder/g" "$page" >"$page.new"
mv "$page.new" "$page"

# The service worker learns the build's files, and a name that the page bears too.
cd "$TRUNK_STAGING_DIR"
files=$(find . -type f ! -name index.html | sed 's|^\./||' | sort | tr '\n' ' ')
build=build-$(cat $files index.html | cksum | cut -d ' ' -f 1)
echo "<!-- $build -->" >>index.html
sed "s/BUILD_NAME/$build/; s|BUILD_FILES|${files% }|" "$OLDPWD/public/service-worker.js" >service-worker.js
