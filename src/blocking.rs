//! Waits for a future from code that is not `async`.

use crate::Result;

/// Blocks the thread until the `future` is ready.
#[cfg(not(target_family = "wasm"))]
pub fn block_on<T: 'static>(future: impl Future<Output = T> + 'static) -> Result<T> {
    Ok(pollster::block_on(future))
}

/// A page must not block, so this suspends the call, through WebAssembly's JavaScript Promise Integration.
#[cfg(target_family = "wasm")]
pub fn block_on<T: 'static>(future: impl Future<Output = T> + 'static) -> Result<T> {
    let (sender, mut receiver) = futures_channel::oneshot::channel();
    let promise = js_sys::futures::future_to_promise(async move {
        drop(sender.send(future.await));
        Ok(wasm_bindgen::JsValue::UNDEFINED)
    });
    #[expect(deprecated, reason = "wasm-bindgen marks what is experimental as deprecated")]
    drop(js_sys::futures::jspi_block_on_promise(&promise));
    let problem = "in a browser, a call that waits must run under an export marked `#[wasm_bindgen(jspi)]`";
    receiver.try_recv().ok().flatten().ok_or_else(|| crate::Error::Device(problem.to_owned()))
}
