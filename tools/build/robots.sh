#!/usr/bin/env bash
# Part of Trunk's post-build hook. Adds MuJoCo, its models and the 3D player to the site, in a folder named after its
# content, and prints that name. With WITHOUT_FETCH=1 the Fetch robot, whose meshes are not for commercial use, is left out.
set -euo pipefail

tools/build/setup.sh robots >&2
inputs=$(cat package-lock.json public/robots/* tools/build/{models.txt,robots.mjs,skeletons.mjs} | cksum | cut -d ' ' -f 1)
work=${CARGO_TARGET_DIR:-target}/robots
built=$work/$inputs${WITHOUT_FETCH:+-without-fetch}
if [[ ! -d $built ]]; then
  rm -rf "$work"
  node tools/build/robots.mjs "$EPISCOPE_CACHE/models" "$work/partial" ${WITHOUT_FETCH:+without-fetch} >&2
  mv "$work/partial" "$built"
fi
folder=robots-$(find "$built" -type f | sort | tr '\n' '\0' | xargs -0 cat | cksum | cut -d ' ' -f 1)
cp -R "$built" "$TRUNK_STAGING_DIR/$folder"
echo "$folder"
