#!/usr/bin/env bash
# The first step of Trunk's post-build hook. Trunk cannot split a module, so this replaces its one module with the
# app, the parts that src/on_demand.rs fetches when they are first used, and chunks of what those share.
set -euo pipefail

target=${CARGO_TARGET_DIR:-target}
profile=${TRUNK_BUILD_CARGO_PROFILE:-app}
work=$target/split
rm -rf "$work"
RUST_LOG=error wasm-split-cli "$target/wasm32-unknown-unknown/$profile/episcope_app.wasm" "$work/parts" --out-name app
wasm-bindgen --target web --no-typescript --keep-lld-exports --no-demangle --out-dir "$work" "$work/parts/app.wasm"

# Functions with like names have like code, which compresses better side by side.
optimise() {
  [[ $profile != quick ]] || { cp "$1" "$2"; return; }
  wasm-opt -Oz --enable-bulk-memory --enable-nontrapping-float-to-int --enable-simd \
    --low-memory-unused --skip-pass=merge-similar-functions --skip-pass=reorder-functions \
    --one-caller-inline-max-function-size=20 --reorder-functions-by-name --strip-producers --strip-target-features \
    "$1" --output="$2"
}
mkdir "$work/optimised"
optimise "$work/app_bg.wasm" "$work/app.wasm" &
main=$!
for part in "$work"/parts/{split,chunk}_*.wasm; do
  name=${part##*/}
  [[ ! -f $part ]] || optimise "$part" "$work/optimised/${name#split_}"
done
wait $main
node tools/build/number-imports.mjs "$work"/app.{wasm,js}

esbuild() { node_modules/.bin/esbuild --minify --log-level=error "$@"; }
esbuild public/styles/all.css --bundle --outfile="$work/app.css"
hash=$(cat "$work"/app.{wasm,js,css} "$work"/optimised/* "$work/parts/__wasm_split.js" public/link.js tools/build/link.mjs | cksum | cut -d ' ' -f 1)
app=episcope-app-$hash
site=$TRUNK_STAGING_DIR
rm "$site"/episcope-app-*
cp "$work/app.wasm" "$site/${app}_bg.wasm"
cp "$work/app.css" "$site/$app.css"
tools/build/patch.sh "$work/app.js" "s|from \"./__wasm_split.js\"|from \"./$app-link.js\"|" | esbuild --format=esm >"$site/$app.js"
node tools/build/link.mjs "$work/parts/__wasm_split.js" "$work/optimised" "$app" "$site" "episcope-*-$hash"
tools/build/patch.sh "$site/index.html" "s/APP_NAME/$app/g" >"$work/index.html"
cp "$work/index.html" "$site/index.html"
