//! Results as CSV and as ngspice's binary rawfile.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::grid::unravel;
use super::{Column, Destination, Grid, ResultFile, Spikes, Table, TableKind, extension, spikes};
use crate::error::{Error, Result};
use crate::measure::{Outcome, Reading, Tensor};

type CsvFile = io::BufWriter<std::fs::File>;

pub(super) fn export(result: &ResultFile, path: &Path) -> Result<Vec<PathBuf>> {
    let export = match extension(path).as_str() {
        "csv" => export_csv,
        "raw" => export_raw,
        _ if ResultFile::is_named_like_one(path) && !result.is_point => {
            return copy(result, path).map(|copy| vec![copy]);
        }
        _ => return Err(Error::input(format!("cannot export to {}: use .csv or .raw", path.display()))),
    };
    if result.tables().iter().all(|table| table.rows() == 0) {
        let stored = result.path().display();
        let held = [
            ("spikes", !result.spikes().is_empty()),
            ("a sweep", result.sweep().is_some()),
            ("branches", !result.branches().is_empty()),
            ("a feedforward network", !result.probes().is_empty()),
        ];
        match held.into_iter().find(|(_, is_held)| *is_held) {
            None => return Err(Error::input(format!("{stored} holds no values to export"))),
            Some((what, _)) if extension(path) == "raw" => {
                return Err(Error::input(format!(
                    "{stored} holds only {what}, which a rawfile cannot; use .csv"
                )));
            }
            Some(_) => {}
        }
    }
    export(result, path)?.into_iter().map(Destination::commit).collect()
}

fn copy(result: &ResultFile, path: &Path) -> Result<PathBuf> {
    let destination = Destination::replacing(path, &result.protected(path))?;
    let mut stored = std::fs::File::open(result.path()).map_err(|cause| Error::read(result.path(), cause))?;
    let copied =
        destination.open().and_then(|mut file| io::copy(&mut stored, &mut file).and_then(|_| file.flush()));
    copied.map_err(|cause| Error::write(path, cause))?;
    destination.commit()
}

/// Calls `write` with each row's number, axis value and signal values.
fn each_row(
    table: &Table,
    path: &Path,
    mut write: impl FnMut(usize, f64, &[f64]) -> io::Result<()>,
) -> Result<()> {
    table.each_row(|row, axis, values| write(row, axis, values).map_err(|cause| Error::write(path, cause)))
}

/// The columns of a table after its axes: each signal, and then each neuron of each array.
fn value_columns(table: &Table) -> impl Iterator<Item = Column> {
    let arrays = table.arrays().iter();
    let neurons = arrays.flat_map(|array| array.neurons.clone().map(|neuron| array.neuron_column(neuron)));
    table.layout().signals.iter().cloned().chain(neurons)
}

fn export_csv(result: &ResultFile, first: &Path) -> Result<Vec<Destination>> {
    let mut written = Vec::new();
    let mut add = |name: &str, write: &dyn Fn(&mut CsvFile, &Path) -> Result<()>| {
        let destination = if written.is_empty() {
            Destination::replacing(first, &result.protected(first))?
        } else {
            let [stem, extension] =
                [first.file_stem(), first.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
            Destination::fresh(first.parent().unwrap_or(first), &format!("{stem}.{name}"), &extension)?
        };
        let fail = |cause| Error::write(destination.path(), cause);
        let mut file = destination.open().map_err(fail)?;
        write(&mut file, destination.path())?;
        file.flush().map_err(fail)?;
        written.push(destination);
        Ok::<_, Error>(())
    };
    for table in result.tables() {
        add(table.name(), &|file, path| table_csv(table, file, path))?;
    }
    if !result.spikes().is_empty() {
        add(spikes::GROUP, &|file, path| spikes_csv(result.spikes(), file, path))?;
    }
    if let Some(grid) = result.sweep() {
        add("sweep", &|file, path| grid_csv(grid, file, path))?;
    }
    for (name, outcomes) in [("branches", result.branches()), ("bifurcations", result.bifurcations())] {
        if !outcomes.is_empty() {
            add(name, &|file, path| outcomes_csv(outcomes, file).map_err(|cause| Error::write(path, cause)))?;
        }
    }
    let is_tabular = |probe: &&Outcome| matches!(&*probe.name, "learning" | "outputs" | "map");
    for outcome in result.probes().iter().filter(is_tabular).chain(result.weights()) {
        let tables = outcome
            .tensors
            .chunk_by(|one, next| one.axes == next.axes)
            .filter(|same| same[0].name != "image");
        for (number, tensors) in tables.enumerate() {
            let name = if number == 0 {
                outcome.name.clone()
            } else {
                format!("{}.{}", outcome.name, tensors[0].name)
            };
            add(&name.replace(['/', '\\'], "_"), &|file, path| {
                tensors_csv(tensors, file).map_err(|cause| Error::write(path, cause))
            })?;
        }
    }
    Ok(written)
}

/// A row for each place, of tensors that share their axes.
fn tensors_csv(tensors: &[Tensor], file: &mut CsvFile) -> csv::Result<()> {
    let (mut writer, axes, shape) = (csv::Writer::from_writer(file), &tensors[0].axes, tensors[0].shape());
    let columns = axes
        .iter()
        .map(|(name, unit, _)| (name, unit))
        .chain(tensors.iter().map(|tensor| (&tensor.name, &tensor.unit)));
    writer.write_record(columns.map(|(name, unit)| heading(&Column::new(name, unit), "")))?;
    for place in 0..tensors[0].values.len() {
        let coordinates = axes.iter().zip(unravel(place, &shape)).map(|((.., places), index)| places[index]);
        writer.write_record(
            coordinates.chain(tensors.iter().map(|tensor| tensor.values[place])).map(number_cell),
        )?;
    }
    Ok(writer.flush()?)
}

/// A row for each list of outcomes, and a column for each field that any of them has.
pub(crate) fn export_measures(
    rows: &[Vec<crate::measure::Outcome>],
    destination: Destination,
) -> Result<PathBuf> {
    use crate::measure::Reading;
    let (mut headings, mut table) = (Vec::<String>::new(), Vec::new());
    for outcomes in rows {
        let mut row = Vec::new();
        for (outcome, (field, reading)) in
            outcomes.iter().flat_map(|outcome| outcome.fields.iter().map(move |field| (outcome, field)))
        {
            let name =
                if outcome.name.is_empty() { field.clone() } else { format!("{}.{field}", outcome.name) };
            let heading = guarded(&match outcome.unit(field) {
                "" => name,
                unit => format!("{name} [{unit}]"),
            });
            let place = headings.iter().position(|known| *known == heading).unwrap_or(headings.len());
            headings.extend((place == headings.len()).then_some(heading));
            row.resize(row.len().max(place + 1), String::new());
            row[place] = match reading {
                Reading::Number { value, .. } if !value.is_nan() => value.to_string(),
                Reading::Text(text) if text.parse::<f64>().is_err() => guarded(text),
                other => other.to_string(),
            };
        }
        table.push(row);
    }
    table.iter_mut().for_each(|row| row.resize(headings.len(), String::new()));
    let lines = [headings].into_iter().chain(table).map(|row| Ok([cells(row)?, vec![b'\n']].concat()));
    let lines =
        lines.collect::<io::Result<Vec<_>>>().map_err(|cause| Error::write(destination.path(), cause))?;
    destination.write(&lines.concat())
}

/// A line of texts, quoted as they need to be, without its end.
fn cells(texts: impl IntoIterator<Item = String>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(texts)?;
    let mut line = writer.into_inner().map_err(csv::IntoInnerError::into_error)?;
    line.pop();
    Ok(line)
}

/// A spreadsheet would run some cells as formulas; an apostrophe marks them as text.
fn guarded(name: &str) -> String {
    let guard = if name.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{name}")
}

fn table_csv(table: &Table, file: &mut CsvFile, path: &Path) -> Result<()> {
    (cells(headings(table)).and_then(|line| file.write_all(&line)).and_then(|()| file.write_all(b"\n")))
        .map_err(|cause| Error::write(path, cause))?;
    let has_axis = table.layout().kind != TableKind::OperatingPoint;
    let mut digits = zmij::Buffer::new();
    each_row(table, path, |row, axis, values| {
        let axes = table.outer_value(row).into_iter().chain(has_axis.then_some(axis));
        let mut separator: &[u8] = b"";
        for number in axes.chain(values.iter().copied()) {
            file.write_all(std::mem::replace(&mut separator, b","))?;
            file.write_all(digits.format(number).as_bytes())?;
        }
        file.write_all(b"\n")
    })
}

fn spikes_csv(populations: &[Spikes], file: &mut CsvFile, path: &Path) -> Result<()> {
    let fail = |cause| Error::write(path, cause);
    writeln!(file, "population,neuron,time [s]").map_err(fail)?;
    let mut digits = zmij::Buffer::new();
    for spikes in populations {
        let name = cells([guarded(spikes.population())]).map_err(fail)?;
        for block in spikes.blocks(8 * spikes::CAPACITY) {
            for (time, neuron) in spikes.read(block)? {
                file.write_all(&name).map_err(fail)?;
                writeln!(file, ",{neuron},{}", digits.format(time)).map_err(fail)?;
            }
        }
    }
    Ok(())
}

/// Nothing where it is undefined.
fn number_cell(value: f64) -> String {
    if value.is_nan() { String::new() } else { zmij::Buffer::new().format(value).into() }
}

fn grid_csv(grid: &Grid, file: &mut CsvFile, path: &Path) -> Result<()> {
    let (layout, mut writer, fail) =
        (grid.layout(), csv::Writer::from_writer(file), |cause| Error::write(path, cause));
    let columns =
        layout.axes.iter().map(|(column, _)| column).chain(layout.fields.iter().map(|field| &field.column));
    writer.write_record(columns.map(|column| heading(column, ""))).map_err(fail)?;
    for block in grid.blocks() {
        let values: Vec<Vec<f64>> =
            (0..layout.fields.len()).map(|field| grid.read(field, &block)).collect::<Result<_>>()?;
        for (row, point) in block.enumerate() {
            let fields = layout.fields.iter().zip(&values).map(|(field, values)| {
                field.label(values[row]).map_or_else(|| number_cell(values[row]), guarded)
            });
            writer
                .write_record(layout.coordinates(point).map(|(_, value)| number_cell(value)).chain(fields))
                .map_err(fail)?;
        }
    }
    writer.flush().map_err(|cause| fail(cause.into()))
}

/// A row for each outcome, or for each row of its series, under the headings of them all.
fn outcomes_csv(outcomes: &[Outcome], file: &mut CsvFile) -> csv::Result<()> {
    let mut headings = vec!["number".to_owned()];
    let mut place = |name: &str, unit: &str| {
        let heading = heading(&Column::new(name, unit), "");
        headings.iter().position(|known| *known == heading).unwrap_or_else(|| {
            headings.push(heading);
            headings.len() - 1
        })
    };
    let mut rows = Vec::new();
    for outcome in outcomes {
        let columns = outcome.series.first().map_or(&[][..], |series| &series.columns);
        let mut fixed = vec![(0, guarded(&outcome.name))];
        for (name, reading) in outcome.fields.iter().filter(|(name, _)| columns.is_empty() || name == "kind")
        {
            fixed.push(match reading {
                Reading::Number { value, unit } => (place(name, unit), number_cell(*value)),
                Reading::Count(count) => (place(name, ""), count.to_string()),
                Reading::Text(text) => (place(name, ""), guarded(text)),
            });
        }
        let places: Vec<usize> = columns.iter().map(|(name, unit, _)| place(name, unit)).collect();
        for row in 0..columns.first().map_or(1, |(.., values)| values.len()) {
            let own =
                places.iter().zip(columns).map(|(place, (.., values))| (*place, number_cell(values[row])));
            rows.push(fixed.iter().cloned().chain(own).collect::<Vec<_>>());
        }
    }
    let mut writer = csv::Writer::from_writer(file);
    writer.write_record(&headings)?;
    for row in rows {
        let mut cells = vec![String::new(); headings.len()];
        row.into_iter().for_each(|(place, cell)| cells[place] = cell);
        writer.write_record(cells)?;
    }
    Ok(writer.flush()?)
}

fn heading(Column { name, unit }: &Column, part: &str) -> String {
    let name = guarded(name);
    if unit.is_empty() { format!("{name}{part}") } else { format!("{name}{part} [{unit}]") }
}

fn headings(table: &Table) -> Vec<String> {
    let layout = table.layout();
    let axis = (layout.kind != TableKind::OperatingPoint).then_some(&layout.axis);
    let axes = layout.outer.iter().map(|(column, _)| column).chain(axis).map(|column| heading(column, ""));
    let parts: &[&str] = if layout.kind.parts() == 2 { &[" real", " imaginary"] } else { &[""] };
    let signals =
        value_columns(table).flat_map(|column| parts.iter().map(move |part| heading(&column, part)));
    axes.chain(signals).collect()
}

/// A plot for each table: a text header, then rows of native doubles, all complex in an AC sweep.
fn export_raw(result: &ResultFile, path: &Path) -> Result<Vec<Destination>> {
    let destination = Destination::replacing(path, &[result.path().to_owned()])?;
    let fail = |cause| Error::write(path, cause);
    let mut file = destination.open().map_err(fail)?;
    for table in result.tables().iter().filter(|table| table.rows() > 0) {
        raw_header(&mut file, result.title(), table).map_err(fail)?;
        let kind = table.layout().kind;
        let axis_parts = if kind == TableKind::OperatingPoint { 0 } else { kind.parts() };
        each_row(table, path, |row, axis, values| {
            file.write_all(bytemuck::cast_slice(&[axis, 0.0][..axis_parts]))?;
            file.write_all(bytemuck::cast_slice(values))?;
            file.write_all(bytemuck::cast_slice(table.outer_value(row).as_slice()))
        })?;
    }
    file.flush().map_err(fail)?;
    Ok(vec![destination])
}

fn raw_header(file: &mut impl Write, title: &str, table: &Table) -> io::Result<()> {
    // ngspice reads lines into 512 bytes, and runs any that starts with `Command:`. So users' text is kept short
    // and on its line.
    let fitted = |text: &str, gap| {
        text[..text.floor_char_boundary(400)].replace(|c: char| c.is_control() || c.is_whitespace(), gap)
    };
    let layout = table.layout();
    let (name, flags) = match layout.kind {
        TableKind::Traces => ("Transient Analysis", "real"),
        TableKind::OperatingPoint => ("Operating Point", "real"),
        TableKind::DcSweep => ("DC transfer characteristic", "real"),
        TableKind::AcSweep => ("AC Analysis", "complex"),
    };
    let axis = (layout.kind != TableKind::OperatingPoint).then_some(&layout.axis);
    let outer = layout.outer.iter().map(|(column, _)| column);
    let columns: Vec<Column> =
        axis.into_iter().cloned().chain(value_columns(table)).chain(outer.cloned()).collect();
    writeln!(file, "Title: {}\nDate: unknown\nPlotname: {name}\nFlags: {flags}", fitted(title, " "))?;
    writeln!(file, "No. Variables: {}\nNo. Points: {}\nVariables:", columns.len(), table.rows())?;
    for (index, column) in columns.into_iter().enumerate() {
        let quantity = match column.unit.as_str() {
            "s" => "time",
            "Hz" => "frequency",
            "V" => "voltage",
            "A" => "current",
            _ => "notype",
        };
        let grid = if index == 0 && layout.kind == TableKind::AcSweep { "\tgrid=3" } else { "" };
        writeln!(file, "\t{index}\t{}\t{quantity}{grid}", fitted(&column.name, "_"))?;
    }
    writeln!(file, "Binary:")
}
