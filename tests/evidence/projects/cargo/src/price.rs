pub fn shipping(cents: u32) -> u32 {
    if cents > 5000 { 0 } else { 500 }
}

pub fn discount(cents: u32, percent: u32) -> u32 {
    cents - cents * percent / 100
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tenth_off() {
        assert_eq!(discount(1000, 10), 900);
    }
}
