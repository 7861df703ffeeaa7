//! Where a matrix may hold values.

use std::ops::Range;

use sprs::{CsMatI, TriMatI};

/// Column-major. A matrix on this pattern is a slice with one value for each of its places, in order.
#[derive(Debug, PartialEq)]
pub(crate) struct Pattern {
    matrix: CsMatI<u8, u32>,
    /// The columns of the unknowns, in the order in which they are eliminated.
    pub(super) order: Vec<u32>,
}

impl Pattern {
    /// Places in rows or columns that are not unknowns are left out, and repeats are merged.
    pub fn new(is_unknown: &[bool], places: &[(u32, u32)]) -> Self {
        let size = is_unknown.len();
        let mut triplets = TriMatI::with_capacity((size, size), places.len());
        for &(row, column) in places {
            if is_unknown[row as usize] && is_unknown[column as usize] {
                triplets.add_triplet(row as usize, column as usize, 0);
            }
        }
        let matrix: CsMatI<u8, u32> = triplets.to_csc();
        // The ordering expects a full diagonal.
        let (mut starts, mut rows) = (vec![0], Vec::with_capacity(matrix.nnz() + size));
        for (column, entries) in matrix.outer_iterator().enumerate() {
            let (above, rest) =
                entries.indices().split_at(entries.indices().partition_point(|row| (*row as usize) < column));
            let below = rest.iter().filter(|row| **row as usize != column);
            rows.extend(above.iter().chain(&[column as u32]).chain(below).map(|row| *row as usize));
            starts.push(rows.len());
        }
        let (order, ..) =
            amd::order(size, &starts, &rows, &amd::Control::default()).expect("the pattern is valid");
        Self {
            matrix,
            order: order
                .into_iter()
                .filter(|column| is_unknown[*column])
                .map(|column| column as u32)
                .collect(),
        }
    }

    pub fn size(&self) -> usize {
        self.matrix.cols()
    }

    pub fn count(&self) -> usize {
        self.matrix.nnz()
    }

    /// The index of a place. Those that were left out share the index [`count`](Self::count), one past the
    /// end, so that a device can add to it without asking.
    pub fn index(&self, row: u32, column: u32) -> u32 {
        self.matrix.nnz_index(row as usize, column as usize).map_or(self.count(), |index| index.0) as u32
    }

    pub(super) fn column(&self, column: u32) -> Range<usize> {
        self.matrix.indptr().outer_inds_sz(column as usize)
    }

    pub(super) fn rows(&self) -> &[u32] {
        self.matrix.indices()
    }

    /// The row and column of each place.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.size()).flat_map(|column| {
            self.rows()[self.column(column as u32)].iter().map(move |row| (*row as usize, column))
        })
    }

    /// How many columns of a matrix are not all zero.
    pub fn columns_in_use(&self, matrix: &[f64]) -> usize {
        self.matrix
            .indptr()
            .iter_outer_sz()
            .filter(|column| matrix[column.clone()].iter().any(|value| *value != 0.0))
            .count()
    }

    /// `product = matrix * vector`
    pub fn multiply<T: Copy + Default + std::ops::AddAssign + std::ops::Mul<f64, Output = T>>(
        &self,
        matrix: &[f64],
        vector: &[T],
        product: &mut [T],
    ) {
        product.fill(T::default());
        for (column, stretch) in self.matrix.indptr().iter_outer_sz().enumerate() {
            for (row, value) in self.rows()[stretch.clone()].iter().zip(&matrix[stretch]) {
                product[*row as usize] += vector[column] * *value;
            }
        }
    }
}
