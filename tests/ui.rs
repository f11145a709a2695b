//! Each misuse of the derives gives one error, at the offending token.

#[test]
fn misuse_is_explained() {
    trybuild::TestCases::new().compile_fail("ui-tests/*/*.rs");
}
