# Each target installs the tools that it lacks into EPISCOPE_CACHE; see tools/build/setup.sh.

SHELL := bash
EPISCOPE_CACHE ?= $(HOME)/.cache/episcope
CARGO_TARGET_DIR ?= target
PORT ?= 8080
QUICK_SITE ?= target/site-quick
export EPISCOPE_CACHE CARGO_TARGET_DIR
export EPISCOPE_MUJOCO ?= $(EPISCOPE_CACHE)/mujoco
export PATH := $(EPISCOPE_CACHE)/toolchain/bin:$(EPISCOPE_CACHE)/tools/bin:$(PATH):$(HOME)/.cargo/bin:$(EPISCOPE_CACHE)/node/bin

WASM_CRATES := episcope-app episcope-engine-worker episcope-reader-worker episcope-worker
NATIVE_CRATES := --workspace $(addprefix --exclude=,$(WASM_CRATES))
# One selection of crates and targets for the program and the tests, so that tract is compiled once.
NATIVE := --locked --release $(NATIVE_CRATES) --lib --bins --tests
# Type-erased views make the app a tenth smaller. The flag is not in .cargo/config.toml, where it would apply to tract.
TRUNK := RUSTFLAGS='-C target-feature=+simd128 --cfg erase_components' trunk
# As variables rather than flags, so that Trunk's hooks see them too.
QUICK_TRUNK := TRUNK_BUILD_CARGO_PROFILE=quick TRUNK_BUILD_FEATURES=beside-workers TRUNK_BUILD_DIST=$(QUICK_SITE) $(TRUNK)

.PHONY: build site program serve test test-native test-browser lint budgets bench setup-rust setup-browser setup-bridge
.PHONY: setup-site site-quick dev test-workspace reference extension wheel install-bridge test-bridge
.NOTPARALLEL:

build: site program

setup-rust:
	@tools/build/setup.sh rust

setup-site: setup-rust
	@tools/build/setup.sh robots

setup-browser:
	@tools/build/setup.sh browser
	@tools/build/setup.sh mujoco

setup-bridge:
	@tools/build/setup.sh bridge

site: setup-site
	$(TRUNK) build

program: setup-rust
	cargo build $(NATIVE)
	@mkdir -p target/release
	@[ $(CARGO_TARGET_DIR)/release -ef target/release ] || cp $(CARGO_TARGET_DIR)/release/episcope target/release/

serve: setup-site
	@node tools/build/serve.mjs $(PORT) $(QUICK_SITE)

site-quick: setup-site
	@mkdir -p $(QUICK_SITE)
	$(QUICK_TRUNK) build

dev: setup-site
	@mkdir -p $(QUICK_SITE)
	$(QUICK_TRUNK) serve --port $(PORT) --public-url / --no-autoreload

test: test-native test-browser

test-native: program setup-browser
	cargo test $(NATIVE) --no-fail-fast

test-workspace: setup-rust
	cargo test --locked -p episcope-workspace

# Writes the manual's generated pages again.
reference: setup-rust
	EPISCOPE_REWRITE=1 cargo test $(NATIVE) manual

test-browser: build setup-browser
	node --test --test-concurrency=2 --test-reporter=spec tests/browser/*.test.mjs

# The wheel's native module. With one test among the targets, all crates have the features that they have in NATIVE.
extension: setup-rust
	cargo build --locked --release $(NATIVE_CRATES) --lib --test eval

wheel: site
	@tools/build/setup.sh linters
	rm -rf target/wheel
	$(EPISCOPE_CACHE)/linters/bin/pip wheel --quiet --no-deps --wheel-dir target/wheel .

# It is the wheel that is tested, as a user would install it.
install-bridge: wheel setup-bridge
	$(EPISCOPE_CACHE)/bridge/bin/pip install --quiet --root-user-action ignore --no-deps --force-reinstall target/wheel/*.whl

test-bridge: program install-bridge setup-browser
	$(EPISCOPE_CACHE)/bridge/bin/pytest --quiet -p no:cacheprovider
	node --test --test-concurrency=1 --test-reporter=spec tests/bridge/*.test.mjs

lint: setup-rust setup-browser
	cargo fmt --all --check
	cargo fmt --manifest-path tools/bindgen/Cargo.toml --check
	CARGO_TARGET_DIR=$(EPISCOPE_CACHE)/bindgen cargo clippy --locked --manifest-path tools/bindgen/Cargo.toml --examples -- -D warnings
	cargo clippy --locked $(NATIVE_CRATES) --all-targets -- -D warnings
	cargo clippy --locked --target wasm32-unknown-unknown $(addprefix --package=,$(WASM_CRATES)) -- -D warnings
	@# The workspace knows no front end, and its tests must not wait for tract.
	tree=$$(cargo tree --locked -p episcope-workspace -e normal,dev --prefix none) && ! grep -E '^(tract|leptos|clap)[-_ ]' <<<"$$tree"
	$(EPISCOPE_CACHE)/linters/bin/python -m tools.mujoco_tables $(EPISCOPE_CACHE)/mujoco --check
	npx biome ci
	npx tsc -p public
	npx tsc -p tools
	$(EPISCOPE_CACHE)/linters/bin/ruff check
	$(EPISCOPE_CACHE)/linters/bin/ruff format --check
	$(EPISCOPE_CACHE)/linters/bin/mypy tools python crates/studies/src/search/reproduce.py

budgets: site setup-browser
	node tools/budgets.mjs

bench: build setup-browser install-bridge
	@tools/build/setup.sh baselines
	node tools/bench/rollouts.mjs $(POLICY)
	node tools/bench/scaling.mjs $(POLICY)
	node tools/bench/racing.mjs
	node tools/bench/box2d.mjs
	node tools/bench/mujoco.mjs
	node tools/bench/own_robot.mjs
	node tools/bench/files.mjs
	node tools/bench/many_rollouts.mjs
	node tools/bench/downloads.mjs
	node tools/bench/suites.mjs
	node tools/bench/tree.mjs
	node tools/bench/outcome_map.mjs
	node tools/bench/search.mjs $(POLICY)
	node tools/bench/policy.mjs
	node tools/bench/bridge.mjs
	node tools/bench/python.mjs
