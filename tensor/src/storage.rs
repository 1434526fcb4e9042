//! The memory behind a tensor.

use std::fmt;
use std::ops::Deref;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use zerocopy::FromZeros;

/// Elements that belong to another library, and that do not change while this exists.
pub trait Loan<T>: AsRef<[T]> + Send + Sync + RefUnwindSafe + 'static {}

/// Elements never change, so clones share them.
#[derive(Clone)]
pub enum Storage<T> {
    Owned(Arc<Vec<T>>),
    Lent(Arc<dyn Loan<T>>),
}

impl<T: Clone + 'static> Storage<T> {
    pub fn lent(values: impl Loan<T>) -> Self {
        Self::Lent(Arc::new(values))
    }

    pub fn into_vec(self) -> Vec<T> {
        if let Self::Owned(values) = self { Arc::unwrap_or_clone(values) } else { self.to_vec() }
    }
}

impl<T> From<Vec<T>> for Storage<T> {
    fn from(values: Vec<T>) -> Self {
        Self::Owned(Arc::new(values))
    }
}

impl<T: 'static> Deref for Storage<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Owned(values) => values,
            Self::Lent(values) => (**values).as_ref(),
        }
    }
}

impl<T: PartialEq + 'static> PartialEq for Storage<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: fmt::Debug + 'static> fmt::Debug for Storage<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// Zeros, or `None` if there is no room. A large vector asks for huge pages, since faulting in small
/// ones can take longer than computing what goes in them.
pub fn zeroed<T: FromZeros>(len: usize) -> Option<Vec<T>> {
    let mut values = T::new_vec_zeroed(len).ok()?;
    advise_huge_pages(&mut values);
    Some(values)
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn advise_huge_pages<T>(values: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = values.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let whole = size_of_val(values).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies within `values`, and this advice on how to map it changes no contents.
        // A refusal costs only time.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn advise_huge_pages<T>(_: &mut [T]) {}
