use shop::price::shipping;

#[test]
fn small_order() {
    assert_eq!(shipping(1000), 500);
}

#[test]
fn orders() {
    for line in include_str!("data/orders.txt").lines() {
        let (cents, fee) = line.split_once(' ').unwrap();
        assert_eq!(shipping(cents.parse().unwrap()).to_string(), fee);
    }
}
