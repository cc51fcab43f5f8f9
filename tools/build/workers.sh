#!/usr/bin/env bash
# The second half of Trunk's post-build hook. It adds the two workers to the site, in a folder named after their content so that
# a cache never pairs a new page with an old worker. Trunk's own worker support would neither name them so nor
# spare the engine its post-processing when only the page has changed.
set -euo pipefail

unset RUSTFLAGS
target=${CARGO_TARGET_DIR:-target}
profile=${TRUNK_BUILD_CARGO_PROFILE:-app}
# A quick build compiles the same workers, so that tract is not compiled again, but spares them wasm-opt.
bound=$target/workers-$profile
mkdir -p "$bound"

# Succeeds if the worker has changed since it was last bound.
compile() {
  cargo build --locked --profile "$1" --target wasm32-unknown-unknown --package "episcope-$1-worker" || exit
  module=$target/wasm32-unknown-unknown/$1/episcope_$1_worker.wasm
  [[ $module -nt $bound/$1_bg.wasm ]]
}

# Functions with like names have like code, which compresses better side by side. Inlining would undo that.
# The lowest addresses are the far end of the stack, so they hold no data.
tidy() {
  [[ $profile != quick ]] || { cp "$1" "$2"; return; }
  wasm-opt -Oz --one-caller-inline-max-function-size=0 --always-inline-max-function-size=0 --reorder-functions-by-name \
    --low-memory-unused --strip-debug --enable-bulk-memory --enable-nontrapping-float-to-int --enable-simd "$1" --output="$2"
}

# Each worker leaves its heavy parts to modules of their own, such as crates/engine-worker/src/parts.rs lists.
for worker in reader engine; do
  compile $worker || continue
  work=$target/split-$worker
  rm -rf "$work" "$bound/$worker"*
  if [[ $worker == engine ]]; then
    mkdir "$work"
    node tools/build/prune_tract.mjs "$module" "$work/pruned.wasm"
    module=$work/pruned.wasm
  fi
  RUST_LOG=error wasm-split-cli "$module" "$work/parts" --out-name $worker
  wasm-bindgen --target web --no-typescript --remove-producers-section --keep-lld-exports --no-demangle \
    --out-dir "$work" "$work/parts/$worker.wasm"
  tools/build/patch.sh "$work/$worker.js" "s|from \"./__wasm_split.js\"|from \"./$worker-link.js\"|" >"$bound/$worker.js"
  # Not streamed: a plain file server may not give WebAssembly its media type.
  tools/build/patch.sh "$work/parts/__wasm_split.js" "s#\"\./(split_|(chunk))#\"./$worker-\2#" \
    's|instantiateStreaming\(src,|instantiate(await (await src).arrayBuffer(),|' >"$bound/$worker-link.js"
  for part in "$work"/parts/{split,chunk}_*.wasm; do
    name=${part##*/}
    [[ ! -f $part ]] || tidy "$part" "$bound/$worker-${name#split_}"
  done
  tidy "$work/${worker}_bg.wasm" "$bound/${worker}_bg.wasm"
done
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
