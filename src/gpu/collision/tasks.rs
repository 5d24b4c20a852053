//! The dispatches at both ends of a round.

use crate::physics::guard::MENDS;
use crate::physics::press::PRESSES;

/// A kernel of self-collision.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Job {
    Exchange,
    Settle,
    Fit,
    Search,
    FindContacts,
    PressContacts,
    Judge,
}

impl Job {
    pub const ALL: [Self; 7] =
        [Self::Exchange, Self::Settle, Self::Fit, Self::Search, Self::FindContacts, Self::PressContacts, Self::Judge];

    pub fn name(self) -> &'static str {
        ["exchange", "settle", "fit", "search", "find_contacts", "press_contacts", "judge"][self as usize]
    }
}

/// What a kernel that has several uses does.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Mode {
    Plain,
    First,
    Last,
    Restart,
    HandOut,
    Capture,
    Commit,
    Mend,
    TetheredMend,
}

impl Mode {
    /// As WGSL knows them, in their order.
    pub const NAMES: [&str; 9] = [
        "MODE_PLAIN",
        "MODE_FIRST",
        "MODE_LAST",
        "MODE_RESTART",
        "MODE_HAND_OUT",
        "MODE_CAPTURE",
        "MODE_COMMIT",
        "MODE_MEND",
        "MODE_TETHERED_MEND",
    ];
}

pub type Task = (Job, Mode);

const SEARCH: [Task; 3] = [(Job::Fit, Mode::First), (Job::Fit, Mode::Last), (Job::Search, Mode::Plain)];
const JUDGE: Task = (Job::Judge, Mode::Plain);

pub struct Tasks {
    /// Before a round: for a new state, after anything else has touched it, and straight after the last round.
    pub restart: Vec<Task>,
    pub resume: Vec<Task>,
    pub open: Vec<Task>,
    pub close: Vec<Task>,
}

impl Tasks {
    pub fn new() -> Self {
        let sweep = |mode| [(Job::PressContacts, mode), (Job::Settle, Mode::Plain)];
        let open = [
            &[(Job::FindContacts, Mode::Plain), (Job::Settle, Mode::First)][..],
            &sweep(Mode::Plain).repeat(PRESSES as usize - 1),
            &sweep(Mode::Last),
            &[(Job::Exchange, Mode::HandOut)],
        ]
        .concat();
        let mends = |mode| [&SEARCH[..], &[JUDGE, (Job::Settle, mode)].repeat(MENDS as usize)].concat();
        Self {
            restart: [&[(Job::Exchange, Mode::Restart)][..], &SEARCH, &open].concat(),
            resume: [&[(Job::Exchange, Mode::Plain)][..], &open].concat(),
            open,
            close: [
                &[(Job::Exchange, Mode::Capture)][..],
                &mends(Mode::Mend),
                &mends(Mode::TetheredMend),
                &[JUDGE, (Job::Exchange, Mode::Commit)],
            ]
            .concat(),
        }
    }
}
