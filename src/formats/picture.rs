//! PNG files as intensities.

use std::path::Path;

use crate::error::{Error, Result};

const PIXEL_LIMIT: usize = 50_000_000;

/// The width, and the pixels row by row from the top, from zero to one. Colours are weighed as the eye does, and
/// what is transparent lies on black.
pub(crate) fn read(path: &Path) -> Result<(usize, Vec<f32>)> {
    let decode = || -> Result<_, Box<dyn std::error::Error>> {
        let mut decoder = png::Decoder::new(std::io::BufReader::new(std::fs::File::open(path)?));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        let (width, height) = (reader.info().width as usize, reader.info().height as usize);
        let size = reader.output_buffer_size().filter(|_| width * height <= PIXEL_LIMIT);
        let mut bytes = vec![
            0;
            size.ok_or_else(|| format!(
                "it has {width} by {height} pixels, and the limit is {PIXEL_LIMIT}"
            ))?
        ];
        let frame = reader.next_frame(&mut bytes)?;
        let (channels, depth) = (frame.color_type.samples(), frame.bit_depth as usize / 8);
        let intensity = |pixel: &[u8]| {
            let channel = |at: usize| {
                f32::from(u16::from_be_bytes([pixel[at * depth], pixel[at * depth + depth - 1]]))
                    / f32::from(u16::MAX)
            };
            let grey = if channels < 3 {
                channel(0)
            } else {
                0.2126 * channel(0) + 0.7152 * channel(1) + 0.0722 * channel(2)
            };
            if channels % 2 == 0 { grey * channel(channels - 1) } else { grey }
        };
        Ok((
            frame.width as usize,
            bytes[..frame.buffer_size()].chunks_exact(channels * depth).map(intensity).collect(),
        ))
    };
    decode().map_err(|cause| Error::read(path, cause))
}
