//! Plays a file manager's part in X11's drag and drop.

use std::path::Path;

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{self, ClientMessageEvent, ConnectionExt, EventMask, PropMode, SelectionNotifyEvent};
use x11rb::wrapper::ConnectionExt as _;

const VERSION: u32 = 5;

pub fn drop_file(display: &str, target: u32, path: &Path) {
    let (server, screen) = x11rb::connect(Some(display)).unwrap();
    let atom = |name: &str| server.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
    let (source, root) = (server.generate_id().unwrap(), server.setup().roots[screen].root);
    server
        .create_window(0, source, root, 0, 0, 1, 1, 0, xproto::WindowClass::INPUT_ONLY, 0, &Default::default())
        .unwrap();
    server.set_selection_owner(source, atom("XdndSelection"), x11rb::CURRENT_TIME).unwrap();
    let send = |name: &str, words: [u32; 5]| {
        server
            .send_event(false, target, EventMask::NO_EVENT, ClientMessageEvent::new(32, target, atom(name), words))
            .unwrap()
            .check()
            .unwrap();
    };
    let mut events = std::iter::repeat_with(|| server.wait_for_event().unwrap());

    send("XdndEnter", [source, VERSION << 24, atom("text/uri-list"), 0, 0]);
    send("XdndPosition", [source, 0, 400 << 16 | 250, 0, atom("XdndActionCopy")]);
    let request = events
        .find_map(|event| if let Event::SelectionRequest(request) = event { Some(request) } else { None })
        .unwrap();
    let xproto::SelectionRequestEvent { time, requestor, selection, target, property, .. } = request;
    let list = format!("file://{}\r\n", path.display().to_string().replace(' ', "%20"));
    server.change_property8(PropMode::REPLACE, requestor, property, target, list.as_bytes()).unwrap();
    let answer = SelectionNotifyEvent {
        response_type: xproto::SELECTION_NOTIFY_EVENT,
        sequence: 0,
        time,
        requestor,
        selection,
        target,
        property,
    };
    server.send_event(false, requestor, EventMask::NO_EVENT, answer).unwrap();
    send("XdndDrop", [source, 0, 0, 0, 0]);
    events.find(|event| matches!(event, Event::ClientMessage(message) if message.type_ == atom("XdndFinished")));
}
