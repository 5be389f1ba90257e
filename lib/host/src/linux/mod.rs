//! All that is particular to Linux. Every signal that kb sends, and all its
//! `unsafe`, is in `raw`.

mod clock;
mod disk;
pub mod fifo;
mod forwarding;
mod group;
mod locks;
mod mark;
pub mod mounting;
mod poll;
mod process;
mod raw;
mod signals;
pub mod systemd;
mod this_process;
mod tree;
mod users;
mod wire;

pub use clock::{awake, boot_id, booted_at, cpu_time, now};
pub use disk::{
    disk_usage, file_system, free_space, is_kernel_file, mount_points, path_of, sync_file_system,
};
pub use forwarding::{Caught, HeldSignals, KILLED, end_as, signal_group};
pub use group::Group;
pub use locks::lock_holder;
pub use mark::Mark;
pub use poll::{Changes, LOOK_AGAIN, is_hung_up, wait_readable};
pub use process::{Handle, ProcessId};
pub use raw::{
    NO_CHILDREN, Setting, detach_self, give_socket, reap_child, start_afresh, start_detached,
    take_socket, with_mark,
};
pub use signals::{Signals, despite_the_keyboard};
pub use this_process::{
    become_subreaper, become_untraceable, host_name, pid_namespace, random_uuid, take_name, user,
};
pub use tree::{Census, Tree};
pub use users::{effective_user, foreign_owner, is_root};
pub use wire::{Wire, carry};
