//! torch's operators that make, cast or rearrange tensors.

use super::arguments::Arguments;
use super::item::Item;
use super::operators::{choose, compare};
use super::walk::depends_on_observation;
use crate::checkpoint::graph::{Draft, Tensor};
use episcope_policy::model::Ending;
use episcope_policy::network::Reduce;
use episcope_policy::{Result, refusal};

const MOST_PARTS: usize = 1_000;

pub fn rearrangement(draft: &mut Draft, arguments: &Arguments) -> Result<Option<Item>> {
    let x = || arguments.tensor(0);
    let axis = |place: usize| x()?.axis(arguments.int_or(place, 0)?);
    let axes = |place: usize| -> Result<Vec<usize>> {
        arguments.ints(place)?.into_iter().map(|own| x()?.axis(own)).collect()
    };
    let result = match arguments.name {
        "contiguous" | "detach" | "cpu" | "cuda" | "type_as" | "alias" | "data" | "lift_fresh" => x()?,
        "clone" => draft.copy(&x()?)?,
        "to" => {
            let by_place = arguments.items.iter().skip(1).find(|item| matches!(item, Item::Int(_)));
            cast(draft, x()?, arguments.keyword("dtype").or(by_place))?
        }
        "view" | "reshape" => draft.reshape(&x()?, &arguments.ints(1)?)?,
        "view_as" | "reshape_as" => draft.reshape(&x()?, &signed(&arguments.tensor(1)?.shape))?,
        "flatten" if x()?.shape.is_empty() => x()?.unsqueezed(0)?,
        "flatten" => {
            let (sizes, last) = (signed(&x()?.shape), x()?.axis(arguments.int_or(2, -1)?)?);
            draft.reshape(&x()?, &[&sizes[..axis(1)?], &[-1], &sizes[last + 1..]].concat())?
        }
        "squeeze" if arguments.get(1).is_none() => x()?.squeezed(&Vec::from_iter(0..x()?.shape.len())),
        "squeeze" if x()?.shape.is_empty() => x()?,
        "squeeze" => x()?.squeezed(&axes(1)?),
        "unsqueeze" => x()?.unsqueezed(arguments.int(1)?)?,
        "t" | "numpy_T" if x()?.shape.len() <= 2 => x()?.transposed(),
        "transpose" => x()?.swapped(axis(1)?, axis(2)?),
        "permute" => x()?.permuted(&axes(1)?)?,
        "expand_as" => x()?.expanded(&arguments.tensor(1)?.shape)?,
        "expand" => {
            let (mut sizes, own) = (arguments.ints(1)?, signed(&x()?.shape));
            sizes
                .iter_mut()
                .rev()
                .zip(own.iter().rev())
                .filter(|(size, _)| **size < 0)
                .for_each(|(size, own)| *size = *own);
            x()?.expanded(&sizes.iter().map(|&size| usize::try_from(size).unwrap_or(0)).collect::<Vec<_>>())?
        }
        "slice" => {
            let end = arguments.int_or(3, i64::MAX)?;
            x()?.sliced(axis(1)?, arguments.int_or(2, 0)?, end, arguments.int_or(4, 1)?)?
        }
        "narrow" => x()?.sliced(axis(1)?, arguments.int(2)?, i64::MAX, 1)?.sliced(
            axis(1)?,
            0,
            arguments.int(3)?,
            1,
        )?,
        "select" => x()?.selected(axis(1)?, arguments.int(2)?)?,
        "index_select" => picked(draft, &x()?, axis(1)?, &arguments.tensor(2)?)?,
        "index" => match &arguments.get(1).and_then(Item::items).unwrap_or_default()[..] {
            [whole @ .., Item::Tensor(places)] if whole.iter().all(|item| matches!(item, Item::None)) => {
                picked(draft, &x()?, x()?.axis(whole.len() as i64)?, places)?
            }
            _ => return Err(arguments.misused()),
        },
        "gather" => {
            gathered(draft, &x()?, axis(1)?, &arguments.tensor(2)?)?.ok_or_else(|| arguments.misused())?
        }
        "cat" | "concat" | "concatenate" => draft.concat(&arguments.tensors(0)?, arguments.int_or(1, 0)?)?,
        "hstack" => {
            let parts = arguments.tensors(0)?;
            draft.concat(&parts, i64::from(parts.iter().any(|part| part.shape.len() > 1)))?
        }
        "stack" => draft.stack(&arguments.tensors(0)?, arguments.int_or(1, 0)?)?,
        "repeat" => {
            let (times, mut tiled) = (arguments.shape(1)?, x()?);
            while tiled.shape.len() < times.len() {
                tiled = tiled.unsqueezed(0)?;
            }
            for (axis, times) in (0..).zip(times) {
                let times = Some(times).filter(|times| *times <= MOST_PARTS);
                tiled = draft.concat(&vec![tiled; times.ok_or_else(|| arguments.misused())?], axis)?;
            }
            tiled
        }
        "roll" => match (&arguments.ints(1)?[..], &axes(2)?[..]) {
            (&[shift], &[axis]) => {
                let size = x()?.shape[axis] as i64;
                let places: Vec<_> =
                    (0..size).map(|place| (place - shift % size).rem_euclid(size) as f32).collect();
                picked(draft, &x()?, axis, &Tensor::of(&[places.len()], &places)?)?
            }
            _ => return Err(arguments.misused()),
        },
        "broadcast_tensors" => {
            let parts = arguments.tensors(0)?;
            let shape = Tensor::common_shape(&parts.iter().collect::<Vec<_>>())?;
            return Item::tensors(parts.iter().map(|part| part.expanded(&shape)).collect::<Result<_>>()?)
                .map(Some);
        }
        "chunk" | "unsafe_chunk" | "split" | "unsafe_split" | "split_with_sizes" => {
            return Item::tensors(split(arguments, &x()?, axis(2)?)?).map(Some);
        }
        "unbind" => {
            let size = Some(x()?.shape[axis(1)?]).filter(|size| *size <= MOST_PARTS);
            let places = 0..size.ok_or_else(|| arguments.misused())? as i64;
            return Item::tensors(places.map(|place| x()?.selected(axis(1)?, place)).collect::<Result<_>>()?)
                .map(Some);
        }
        _ => return Ok(None),
    };
    Ok(Some(Item::Tensor(result)))
}

fn signed(shape: &[usize]) -> Vec<i64> {
    shape.iter().map(|&size| size as i64).collect()
}

/// Everything is computed in single precision, so only a cast to whole numbers can change a value.
fn cast(draft: &mut Draft, x: Tensor, dtype: Option<&Item>) -> Result<Tensor> {
    const BOOL: i64 = 11;
    match dtype.and_then(Item::int) {
        Some(BOOL) => compare(draft, "ne", &x, &Tensor::scalar(0.0)),
        Some(0..=4) if draft.ending(&x) != Ending::Integer => match draft.known(&x)? {
            Some(values) => {
                Tensor::of(&x.shape, &values.iter().map(|value| value.trunc()).collect::<Vec<_>>())
            }
            None => Err(refusal!("it rounds its values to whole numbers, with 'to'; export it to ONNX")),
        },
        _ => Ok(x),
    }
}

fn split(arguments: &Arguments, x: &Tensor, axis: usize) -> Result<Vec<Tensor>> {
    let (size, mut start) = (x.shape[axis], 0usize);
    let sizes = match (arguments.get(1), &arguments.shape(1)?[..]) {
        (Some(Item::List(_)), sizes)
            if sizes.iter().fold(0, |sum: usize, own| sum.saturating_add(*own)) == size =>
        {
            sizes.into()
        }
        (Some(Item::Int(_)), &[number @ (1..)]) => {
            let each =
                if arguments.name.ends_with("chunk") { size.div_ceil(number) } else { number.min(size) };
            vec![
                each;
                Some(size.div_ceil(each))
                    .filter(|parts| *parts <= MOST_PARTS)
                    .ok_or_else(|| arguments.misused())?
            ]
        }
        _ => return Err(refusal!("it splits {size} values into parts that do not add up to that")),
    };
    let part = |len: usize| {
        start += len;
        x.sliced(axis, (start - len) as i64, start as i64, 1)
    };
    sizes.into_iter().map(part).collect()
}

/// By a vector of known places.
fn picked(draft: &mut Draft, x: &Tensor, axis: usize, places: &Tensor) -> Result<Tensor> {
    let known = draft.known(places)?.ok_or_else(depends_on_observation)?;
    // The type of a tensor is not kept, so zeros and ones could be either.
    let may_be_mask =
        known.len() == x.shape[axis] && known.len() > 2 && known.iter().all(|own| [0.0, 1.0].contains(own));
    if places.shape.len() != 1 || may_be_mask || known.len() > 10 * MOST_PARTS {
        return Err(refusal!(
            "it uses 'index' with a mask or a matrix, which is not read; export it to ONNX"
        ));
    }
    let parts: Vec<_> = known.iter().map(|&place| x.selected(axis, place as i64)).collect::<Result<_>>()?;
    draft.stack(&parts, axis as i64)
}

/// One element along the axis, whose place may depend on the observation.
fn gathered(draft: &mut Draft, x: &Tensor, axis: usize, place: &Tensor) -> Result<Option<Tensor>> {
    let (mut shape, size) = (x.shape.clone(), x.shape[axis]);
    shape[axis] = 1;
    if place.shape != shape {
        return Ok(None);
    }
    let mut along = vec![1; shape.len()];
    along[axis] = size;
    let places = Tensor::of(&along, &(0..size).map(|own| own as f32).collect::<Vec<_>>())?;
    let is_chosen = compare(draft, "eq", place, &places)?;
    let kept = choose(draft, &is_chosen, x, &Tensor::scalar(0.0))?;
    draft
        .along(&kept, &[axis], true, Ending::Unbounded, &|builder, ids| builder.reduce(Reduce::Sum, ids[0]))
        .map(Some)
}

pub fn creation(draft: &mut Draft, arguments: &Arguments) -> Result<Option<Item>> {
    let name = arguments.name;
    let (shape, next) = match name {
        "zeros" | "ones" | "full" | "empty" => (arguments.shape(0)?, 1),
        "zeros_like" | "ones_like" | "full_like" | "empty_like" => (arguments.tensor(0)?.shape, 1),
        "new_zeros" | "new_ones" | "new_full" => (arguments.shape(1)?, 2),
        "tensor" | "as_tensor" | "scalar_tensor" => {
            let made = from_lists(draft, arguments.get(0).ok_or_else(|| arguments.misused())?)?;
            return Ok(Some(Item::Tensor(cast(draft, made, arguments.keyword("dtype"))?)));
        }
        _ => return Ok(None),
    };
    let value =
        if name.contains("full") { arguments.number_or(next, 0.0)? } else { name.contains("ones").into() };
    Ok(Some(Item::Tensor(draft.filled(&shape, value)?)))
}

fn from_lists(draft: &mut Draft, item: &Item) -> Result<Tensor> {
    let Some(items) = item.items() else {
        return item.tensor().ok_or_else(|| refusal!("it makes a tensor of what is no number"));
    };
    let rows: Vec<_> = items.iter().map(|item| from_lists(draft, item)).collect::<Result<_>>()?;
    draft.stack(&rows, 0)
}
