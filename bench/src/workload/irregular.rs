//! XML of about 2 KB in which no name, and no shape, comes twice.

use fastrand::Rng;

use super::vocabulary::prose;

fn name(rng: &mut Rng) -> String {
    (0..rng.u8(3..=14)).map(|_| rng.alphabetic()).collect()
}

fn element(rng: &mut Rng, depth: usize, text: &mut String) {
    let own = name(rng);
    *text += &format!("<{own}");
    for number in 0..rng.u8(..8).saturating_sub(5) {
        *text += &format!(r#" {}{number}="{}""#, name(rng), rng.u16(..));
    }
    text.push('>');
    if depth == 0 {
        while text.len() < 1800 {
            element(rng, 1, text);
        }
    } else if depth < 4 && rng.u8(..4) == 0 {
        (0..rng.u8(1..=4)).for_each(|_| element(rng, depth + 1, text));
    } else {
        let words = rng.usize(1..=3);
        *text += &prose(rng, words);
    }
    *text += &format!("</{own}>");
}

pub fn document(rng: &mut Rng) -> Vec<u8> {
    let mut text = String::new();
    element(rng, 0, &mut text);
    text.into_bytes()
}
