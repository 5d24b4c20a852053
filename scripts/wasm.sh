# shellcheck shell=bash
# Shared by the scripts that build for the browser. Source it after common.sh, in the repository's root.

wasm=wasm32-unknown-unknown
web="$PWD/target/web"

# cargo for WebAssembly. If this Rust lacks that target, conda-forge's Rust is used, or else rustup adds it.
wasm_cargo() {
    local path="$PATH"
    if [[ ! -d "$web/rust" && ! -d "$(rustc --print target-libdir --target "$wasm")" ]]; then
        if command -v micromamba >/dev/null; then
            micromamba create --yes --quiet --prefix "$web/rust" --channel conda-forge rust=1.96.0 "rust-std-$wasm=1.96.0" >&2
        else
            rustup target add "$wasm"
        fi
    fi
    [[ ! -d "$web/rust" ]] || path="$web/rust/bin:$PATH"
    PATH="$path" CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS="-C target-feature=+simd128" \
        cargo "$1" --locked --lib --target "$wasm" --target-dir "$web/build" "${@:2}"
}

# Builds the static page into $web/site. Arguments go to `cargo rustc`.
wasm_page() {
    wasm_cargo rustc --profile web --crate-type cdylib "$@"
    RUSTC_WORKSPACE_WRAPPER='' cargo run --locked --quiet --package muslin-bindgen -- "$web/build/$wasm/web/muslin.wasm" "$web/bindings"
    mkdir -p "$web/site"
    cp web/{index.html,style.css,elements.js,opening.js,page.js,start.js} "$web/bindings/muslin.js" "$web/site"
    gzip --best --no-name <"$web/bindings/muslin_bg.wasm" >"$web/site/muslin.wasmz"
    echo "The page is in $web/site; its module has $(wc -c <"$web/site/muslin.wasmz") bytes." >&2
}
