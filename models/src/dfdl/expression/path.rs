//! From a path's steps to the elements that it may mean.

use super::Checked;
use crate::dfdl::grammar::Named;

/// An earlier element: the one inside the current occurrence of `within`.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub target: u32,
    pub within: u32,
}

/// `elements` are those so far, and `context` is one of them. Only a path that `is_counted` may end
/// at an array.
pub(super) fn resolve(
    (elements, context): (&[Named], u32),
    (is_absolute, steps): (bool, &[&str]),
    is_counted: bool,
) -> Checked<Vec<Reference>> {
    let element = |tag: u32| &elements[tag as usize];
    let upwards = |from: u32| std::iter::successors(Some(from), |&tag| element(tag).parent);
    let encloses = |outer: u32| upwards(context).any(|tag| tag == outer);
    // `None` is above the root.
    let mut places = vec![Some(context).filter(|_| !is_absolute)];
    for (number, &step) in steps.iter().enumerate() {
        let mut next = Vec::new();
        for at in places {
            match (step, at) {
                (".", _) => next.push(at),
                ("..", None) => return Err("leads above the root".into()),
                ("..", Some(tag)) => next.push(element(tag).parent),
                (name, None) => next.extend((element(0).name == name).then_some(Some(0))),
                (name, Some(tag)) => {
                    let namesakes = element(tag).children.get(name).into_iter().flatten();
                    next.extend(namesakes.copied().map(Some));
                }
            }
        }
        next.dedup();
        let may_repeat = is_counted && number + 1 == steps.len();
        if next.is_empty() {
            return Err("does not lead to an earlier element".into());
        } else if !may_repeat
            && next.iter().flatten().any(|&it| element(it).repeats && !encloses(it))
        {
            return Err("leads through an array, which is not supported".into());
        } else if next.len() > 256 {
            return Err("leads to more than 256 elements".into());
        }
        places = next;
    }
    let reference = |target: Option<u32>| {
        let target = target.ok_or("leads above the root")?;
        let mut around = upwards(target).skip(is_counted.into());
        Ok(Reference { target, within: around.find(|&tag| encloses(tag)).unwrap_or(0) })
    };
    places.into_iter().map(reference).collect()
}
