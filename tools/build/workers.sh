#!/usr/bin/env bash
# Trunk's build hook, which runs beside the app's own build. Trunk's worker support would not spare the engine its
# post-processing when only the page has changed.
set -euo pipefail

target=${CARGO_TARGET_DIR:-target}
profile=${TRUNK_BUILD_CARGO_PROFILE:-app}
bound=$target/workers-$profile
mkdir -p "$bound"

# Functions with like names have like code, which compresses better side by side. Much inlining would undo that, but the
# relaxed kernels need theirs even in a quick build. The lowest addresses are the far end of the stack, so they hold no data.
tidy() {
  local inlined=0
  if [[ $1 == *relaxed.wasm ]]; then inlined=4; elif [[ $profile == quick ]]; then cp "$1" "$2" && return; fi
  wasm-opt -Oz --one-caller-inline-max-function-size=20 --always-inline-max-function-size=$inlined \
    --skip-pass=merge-similar-functions --reorder-functions-by-name --low-memory-unused --strip-debug \
    --enable-bulk-memory --enable-nontrapping-float-to-int --enable-simd "$1" --output="$2"
}

compile() { cargo build --locked --target wasm32-unknown-unknown "$@"; }

# Each worker leaves its heavy parts to modules of their own, such as crates/engine-worker/src/parts.rs lists.
build() {
  local worker=$1 work=$target/split-$1 built_as=quick
  if [[ $profile != quick ]]; then
    built_as=$worker
    (unset RUSTFLAGS && compile --profile "$worker" --package "episcope-$worker-worker")
  fi
  local module=$target/wasm32-unknown-unknown/$built_as/episcope_${worker}_worker.wasm
  if [[ $module -nt $bound/${worker}_bg.wasm || public/link.js -nt $bound/${worker}_bg.wasm ]]; then
    rm -rf "$work" "$bound/$worker"*
    mkdir -p "$work/tidy"
    if [[ $built_as == engine ]]; then
      node tools/build/prune_tract.mjs "$module" "$work/pruned.wasm"
      module=$work/pruned.wasm
    fi
    RUST_LOG=error wasm-split-cli "$module" "$work/parts" --out-name "$worker"
    wasm-bindgen --target web --no-typescript --remove-producers-section --keep-lld-exports --no-demangle \
      --out-dir "$work" "$work/parts/$worker.wasm"
    tools/build/patch.sh "$work/$worker.js" "s|from \"./__wasm_split.js\"|from \"./$worker-link.js\"|" |
      node_modules/.bin/esbuild --minify --format=esm --log-level=error >"$bound/$worker.js"
    for part in "$work"/parts/{split,chunk}_*.wasm; do
      name=${part##*/}
      [[ ! -f $part ]] || tidy "$part" "$work/tidy/${name#split_}"
    done
    node tools/build/link.mjs "$work/parts/__wasm_split.js" "$work/tidy" "$worker" "$bound" "$worker-*"
    tidy "$work/${worker}_bg.wasm" "$bound/${worker}_bg.wasm"
  fi
}

if [[ $profile == quick ]]; then
  compile --profile quick --package episcope-app --package 'episcope-*-worker' --features "$TRUNK_BUILD_FEATURES"
fi

# The end of each build leaves a core idle for minutes.
build reader &
reader=$!
build engine
wait $reader
