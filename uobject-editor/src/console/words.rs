//! Splits a line at spaces, but for those inside quotes and brackets.

/// The first word, and all after it without the space in front.
pub(super) fn first(line: &str) -> (&str, &str) {
    let (line, mut depth, mut is_quoted, mut is_escaped) =
        (line.trim_start(), 0_usize, false, false);
    let end = line.find(|character: char| {
        match character {
            '"' if !is_escaped => is_quoted = !is_quoted,
            '(' | '[' if !is_quoted => depth += 1,
            ')' | ']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_escaped = is_quoted && character == '\\' && !is_escaped;
        character.is_whitespace() && !is_quoted && depth == 0
    });
    let (word, rest) = line.split_at(end.unwrap_or(line.len()));
    (word, rest.trim_start())
}

pub(super) fn all(mut line: &str) -> Vec<&str> {
    let next = || {
        let word;
        (word, line) = first(line);
        Some(word).filter(|word| !word.is_empty())
    };
    std::iter::from_fn(next).collect()
}
