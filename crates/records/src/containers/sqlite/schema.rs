//! SQLite keeps the names of a table's columns only in the statement that made it.

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The first word of each item in the statement's list. Constraints follow the columns, so they shift none.
pub(super) fn columns(create_table: &str) -> Vec<String> {
    let (mut items, mut depth, mut quote) = (vec![String::new()], 0usize, None);
    for letter in create_table.chars() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, _) if QUOTES.contains(&letter) => quote = Some(letter),
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            (None, ',') if depth == 1 => items.push(String::new()),
            _ => items.last_mut().filter(|_| depth == 1).into_iter().for_each(|item| item.push(letter)),
        }
    }
    items.iter().map(|item| item.split_whitespace().next().unwrap_or_default().to_lowercase()).collect()
}
