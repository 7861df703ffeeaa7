//! Matrices whose columns are padded with zeros to whole blocks, so that no loop has a remainder.

use bytemuck::{Pod, Zeroable};

pub(super) const BLOCK: usize = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block(pub [f32; BLOCK]);

/// A column for each example, or for each source of a layer.
#[derive(Clone, Default)]
pub(crate) struct Matrix {
    pub(super) blocks: Vec<Block>,
    pub rows: usize,
    pub columns: usize,
}

/// The first columns of a matrix, or their transpose.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    numbers: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl View<'_> {
    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { blocks: vec![Block::zeroed(); rows.div_ceil(BLOCK) * columns], rows, columns }
    }

    /// `entry` is given the row and the column, column by column.
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> f32) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for column in 0..columns {
            matrix
                .column_mut(column)
                .iter_mut()
                .enumerate()
                .for_each(|(row, place)| *place = entry(row, column));
        }
        matrix
    }

    pub(super) fn bytes(rows: usize, columns: usize) -> f64 {
        (rows.div_ceil(BLOCK) * size_of::<Block>()) as f64 * columns as f64
    }

    /// The blocks in a column.
    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        self.rows.div_ceil(BLOCK)
    }

    #[inline(always)]
    pub(super) fn padded(&self, column: usize) -> &[Block] {
        &self.blocks[column * self.depth()..][..self.depth()]
    }

    #[inline(always)]
    pub(super) fn padded_mut(&mut self, column: usize) -> &mut [Block] {
        let depth = self.depth();
        &mut self.blocks[column * depth..][..depth]
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> &[f32] {
        &bytemuck::cast_slice(self.padded(column))[..self.rows]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, column: usize) -> &mut [f32] {
        let rows = self.rows;
        &mut bytemuck::cast_slice_mut(self.padded_mut(column))[..rows]
    }

    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.column(column)[row].into()
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> + Clone {
        (0..self.columns).map(move |column| self.at(row, column))
    }

    pub fn values(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        self.column(column).iter().map(|value| f64::from(*value))
    }

    /// With the padding.
    #[inline(always)]
    pub(super) fn numbers(&self) -> &[f32] {
        bytemuck::cast_slice(&self.blocks)
    }

    #[inline(always)]
    pub(super) fn numbers_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.blocks)
    }

    pub(super) fn resize(&mut self, columns: usize) {
        self.columns = columns;
        self.blocks.resize(self.depth() * columns, Block::zeroed());
    }

    /// Becomes these columns of another.
    pub(super) fn gather(&mut self, from: &Self, columns: impl Iterator<Item = usize>) {
        self.blocks.clear();
        columns.for_each(|column| self.blocks.extend_from_slice(from.padded(column)));
        (self.rows, self.columns) = (from.rows, self.blocks.len() / from.depth());
    }

    pub(super) fn view(&self, columns: usize) -> View<'_> {
        assert!(columns <= self.columns);
        View { numbers: self.numbers(), shape: [self.rows, columns], strides: [1, self.depth() * BLOCK] }
    }

    /// Makes its first columns `left right + kept self`.
    pub(super) fn multiply(&mut self, left: View, right: View, kept: f32) {
        let ([rows, inner], [other, columns]) = (left.shape, right.shape);
        let stride = self.depth() * BLOCK;
        assert!(
            inner == other
                && rows == self.rows
                && columns <= self.columns
                && self.numbers().len() == stride * self.columns
        );
        let [a, b] = [left, right].map(|view| view.strides.map(|stride| stride as isize));
        // SAFETY: a view lies within its numbers, and the product has just been checked against this matrix. The
        // crate has no safe interface, and nalgebra's cannot transpose without a copy.
        unsafe {
            let (left, right, product) =
                (left.numbers.as_ptr(), right.numbers.as_ptr(), self.numbers_mut().as_mut_ptr());
            matrixmultiply::sgemm(
                rows,
                inner,
                columns,
                1.0,
                left,
                a[0],
                a[1],
                right,
                b[0],
                b[1],
                kept,
                product,
                1,
                stride as isize,
            );
        }
    }
}

#[test]
fn a_product_matches_plain_sums_and_leaves_the_padding_alone() {
    let left = Matrix::from_fn(5, 35, |row, column| (3 * row + column) as f32);
    let right = Matrix::from_fn(5, 4, |row, column| row as f32 - column as f32);
    let mut product = Matrix::from_fn(35, 3, |_, _| 1.0);
    product.multiply(left.view(35).transposed(), right.view(3), 2.0);
    let entry = |row, column| {
        2.0 + (0..5).map(|inner| left.at(inner, row) * right.at(inner, column)).sum::<f64>() as f32
    };
    assert_eq!(product.numbers(), Matrix::from_fn(35, 3, entry).numbers());
}
