//! Statistics of a list of numbers. Each is NaN, or none, if the list cannot give it.

pub(crate) fn average(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Interpolates between the neighbours in rank. NaN is left out.
pub(super) fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    let rank = share * last as f64;
    let (below, above) = (values[rank as usize], values[rank.ceil() as usize]);
    below + rank.fract() * (above - below)
}

pub(crate) fn median(values: impl Iterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// Pearson's.
pub(crate) fn correlation(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> Option<f64> {
    let means = (average(pairs.clone().map(|pair| pair.0)), average(pairs.clone().map(|pair| pair.1)));
    let centred = pairs.map(|(first, second)| (first - means.0, second - means.1));
    let [mixed, first, second] =
        centred.fold([0.0; 3], |sums, (x, y)| [sums[0] + x * y, sums[1] + x * x, sums[2] + y * y]);
    Some(mixed / (first * second).sqrt()).filter(|correlation| correlation.is_finite())
}

/// The place of the first of the greatest values.
pub(crate) fn greatest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
}
