use shop::text::slug;

#[test]
fn two_words() {
    assert_eq!(slug("Red Hat"), "red-hat");
}

#[test]
fn no_words() {
    assert_eq!(slug(""), "");
}
