//! Oscilloscopes' files that are not plain tables. Every line keeps its number.

/// Tektronix's TDS series writes its settings in the first three columns, beside the samples.
fn tektronix(text: &str) -> Option<String> {
    let lines = text.lines().map(|line| line.splitn(4, ',').nth(3).unwrap_or(line));
    let is_beside = text.trim_start_matches('"').starts_with("Record Length")
        && text.lines().next()?.split(',').count() > 4;
    is_beside.then(|| lines.flat_map(|line| [line, "\n"]).collect())
}

/// Rigol's numbers its samples, and gives their start and spacing in the row of units.
fn rigol(text: &str) -> Option<String> {
    let mut lines = text.lines().map(|line| line.trim_end_matches([',', ' ']));
    let channels = lines.next()?.strip_prefix("X,")?.strip_suffix(",Start,Increment")?;
    let mut units = lines.next()?.strip_prefix("Sequence,")?.rsplitn(3, ',');
    let (spacing, start) = (units.next()?.parse::<f64>().ok()?, units.next()?.parse::<f64>().ok()?);
    let timed = |line: &str| {
        let (number, values) = line.split_once(',')?;
        Some(format!("{:e},{values}", start + spacing * number.parse::<f64>().ok()?))
    };
    let header = format!("time,{channels}\ns,{}\n", units.next()?);
    Some(lines.fold(header, |text, line| text + &timed(line).unwrap_or(line.into()) + "\n"))
}

pub(super) fn plain(text: String) -> String {
    tektronix(&text).or_else(|| rigol(&text)).unwrap_or(text)
}
