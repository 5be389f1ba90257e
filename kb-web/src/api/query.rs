//! The parts of an address.

use kb_board::{Result, invalid};
use std::collections::HashMap;

pub type Query = HashMap<String, String>;

pub fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| invalid!("{text:?} is not an id"))
}
