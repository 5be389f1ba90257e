//! A board on a clock that stands still.

use kb_board::time::{Awake, Now, Time};
use kb_board::{Board, Place, Site};

struct Still;

impl Site for Still {
    fn now(&self, _: Option<Time>) -> Now {
        Now { wall: Time(1 << 40), awake: Awake(0), boot: "boot".into() }
    }
}

pub fn empty_board() -> (tempfile::TempDir, Board) {
    let dir = tempfile::tempdir().unwrap();
    let place = Place::Sqlite(dir.path().join("board.db"));
    Board::create(&place).unwrap();
    let board = Board::open(&place, Default::default(), Box::new(Still)).unwrap();
    (dir, board)
}
