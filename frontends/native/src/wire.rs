//! The messages that cross the socket. `runtime/wire.h` is the other end.
//!
//! The user's code shares a process with that end and can overwrite it, so nothing here trusts a number.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use smallvec::SmallVec;
use tileproof_device::program::ElementType;
use tileproof_tensor::Format;

/// The bytes around a load that the answer to it has, from a multiple of this.
pub const WINDOW: u64 = 256;
/// The word of a [`Command::Restart`] whose next run is the one that may print.
pub const KEEPS_OUTPUT: u64 = 1;
const MOST_ARGUMENTS: u64 = 1 << 22;
/// The type of an argument that is the number of a text.
const TEXT: u64 = 5 << 8;

/// The number of a chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chain(usize);

/// One argument of a call, as `tileproof::argument` describes it.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// With the type that it points to, if that is a number's.
    Pointer(u64, Option<ElementType>),
    Int(i128, ElementType),
    Float(f64, ElementType),
    /// A literal of our headers'.
    Text(&'static str),
    Other,
}

impl Argument {
    fn decode(code: u64, bits: u64) -> Self {
        let width = 8 * (code & 0xff) as u32;
        let ty = match (code >> 8 & 0xff, width) {
            (class @ (1 | 2), 8 | 16 | 32 | 64) => {
                Some(ElementType::Int { width, is_unsigned: class == 2 })
            }
            (3, 16) => Some(ElementType::Float(Format::F16)),
            (3, 32) => Some(ElementType::Float(Format::F32)),
            (3, 64) => Some(ElementType::Float(Format::F64)),
            (4, 16) => Some(ElementType::Float(Format::BF16)),
            _ => None,
        };
        match ty {
            _ if code >> 16 == 1 => Self::Pointer(bits, ty),
            Some(ty @ ElementType::Float(_)) => Self::Float(f64::from_bits(bits), ty),
            Some(ty) => Self::Int(ty.int(bits & ty.ones()), ty),
            None => Self::Other,
        }
    }

    /// An address, or an integer that stands for one.
    pub fn address(self) -> Option<u64> {
        match self {
            Self::Pointer(address, _) => Some(address),
            Self::Int(address, _) => Some(address as u64),
            Self::Float(..) | Self::Text(_) | Self::Other => None,
        }
    }
}

/// Why a thread of the user's code cannot go on.
#[derive(Clone, Debug)]
pub enum Trouble {
    /// With its number, and the address that it is about.
    Signal(u64, u64),
    /// With its condition.
    Assertion(String),
    /// It is back in a state that it was in, and nothing that it reads can change.
    Endless,
    /// It has computed for long, and asked nothing.
    Silent,
    /// It is back in a state that it was in, and has only loaded since.
    Polling,
    /// It keeps coming back to a state, as one does that polls through a copy.
    Retrying,
    /// A core has used this address of the host's.
    HostMemory(u64),
    /// A core has stored to a variable that is in none of the device's memories.
    SharedVariable,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub chain: Chain,
    pub kernel: Arc<str>,
    pub grid: [u64; 3],
    pub task_type: i64,
    pub queue: u64,
    /// The parameters that point somewhere.
    pub pointers: Vec<(Arc<str>, u64)>,
}

/// What the user's code asks. One that `waits` gets an answer.
#[derive(Clone, Debug)]
pub enum Message {
    Call {
        chain: Chain,
        name: Arc<str>,
        arguments: SmallVec<[Argument; 4]>,
        waits: bool,
    },
    Load {
        chain: Chain,
        address: u64,
        len: usize,
        waits: bool,
    },
    Store {
        chain: Chain,
        address: u64,
        bytes: Vec<u8>,
    },
    /// A core's stack from this address up, since its next call points there.
    Lend {
        address: u64,
        bytes: Vec<u8>,
    },
    /// It waits for those bytes, as the call has left them.
    Reclaim(Chain),
    /// A core has had a long turn.
    Pause,
    End,
    Trouble(Chain, Trouble),
    Launch(Box<Launch>),
    /// A library is ready for a call. The two registers have the result of the last.
    Returned {
        integer: u64,
        float: u64,
    },
}

impl Message {
    /// Whether a core that has sent it sends no more until it is told to.
    pub fn ends_turn(&self) -> bool {
        match self {
            Self::Call { waits, .. } | Self::Load { waits, .. } => *waits,
            Self::Store { .. } | Self::Lend { .. } => false,
            _ => true,
        }
    }
}

/// Each is followed by a word and some bytes.
#[derive(Clone, Copy, Debug)]
pub enum Command {
    /// To the host.
    Reply,
    /// To a core, with its identity.
    Start,
    /// To a core, with its answer.
    Resume,
    /// Forget all cores, for another run of the same launch.
    Restart,
    /// The launch is over.
    Finish,
    /// To a library, with the address of a function.
    Invoke,
}

/// Reads messages. Texts and chains are sent once, and are then known by their numbers.
pub struct Decoder<R> {
    input: R,
    texts: Vec<(Arc<str>, OnceCell<&'static str>)>,
    /// The addresses that the calls of each return to.
    chains: Vec<Vec<u64>>,
}

/// Routines keep their names for good. Each text is kept once, whichever program has sent it.
fn kept_for_good(text: &str) -> &'static str {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let own = kept.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    kept.insert(own);
    own
}

fn garbled() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R) -> Self {
        Self { input, texts: Vec::new(), chains: Vec::new() }
    }

    pub fn returns(&self, chain: Chain) -> &[u64] {
        &self.chains[chain.0]
    }

    pub fn next(&mut self) -> io::Result<Message> {
        loop {
            match self.word()? {
                0 => {
                    let bytes = self.bytes()?;
                    self.chains.push(
                        bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect(),
                    );
                }
                1 => {
                    let bytes = self.bytes()?;
                    self.texts.push((String::from_utf8_lossy(&bytes).into(), OnceCell::new()));
                }
                tag => return self.message(tag),
            }
        }
    }

    fn message(&mut self, tag: u64) -> io::Result<Message> {
        Ok(match tag {
            2 => Message::Call {
                chain: self.chain()?,
                name: self.text()?,
                waits: self.word()? != 0,
                arguments: self.list(Self::argument)?,
            },
            3 => Message::Load {
                chain: self.chain()?,
                address: self.word()?,
                len: self.word()? as usize,
                waits: self.word()? != 0,
            },
            4 => {
                Message::Store { chain: self.chain()?, address: self.word()?, bytes: self.bytes()? }
            }
            5 => Message::Lend { address: self.word()?, bytes: self.bytes()? },
            6 => Message::Reclaim(self.chain()?),
            7 => Message::Pause,
            8 => Message::End,
            9 => Message::Trouble(self.chain()?, self.trouble()?),
            10 => Message::Launch(Box::new(Launch {
                chain: self.chain()?,
                kernel: self.text()?,
                grid: [self.word()?, self.word()?, self.word()?],
                task_type: self.word()? as i64,
                queue: self.word()?,
                pointers: self.list(|own| Ok((own.text()?, own.word()?)))?,
            })),
            11 => Message::Returned { integer: self.word()?, float: self.word()? },
            _ => return Err(garbled()),
        })
    }

    fn argument(&mut self) -> io::Result<Argument> {
        let (code, bits) = (self.word()?, self.word()?);
        if code != TEXT {
            return Ok(Argument::decode(code, bits));
        }
        let (text, kept) = self.texts.get(bits as usize).ok_or_else(garbled)?;
        Ok(Argument::Text(kept.get_or_init(|| kept_for_good(text))))
    }

    fn trouble(&mut self) -> io::Result<Trouble> {
        let kind = self.word()?;
        let signal = self.word()?;
        let address = self.word()?;
        let text = self.bytes()?;
        Ok(match kind {
            0 => Trouble::Signal(signal, address),
            1 => Trouble::Assertion(String::from_utf8_lossy(&text).into_owned()),
            2 => Trouble::Endless,
            3 => Trouble::Silent,
            4 => Trouble::Polling,
            5 => Trouble::HostMemory(address),
            6 => Trouble::SharedVariable,
            7 => Trouble::Retrying,
            _ => return Err(garbled()),
        })
    }

    fn word(&mut self) -> io::Result<u64> {
        let mut word = [0; 8];
        self.input.read_exact(&mut word)?;
        Ok(u64::from_le_bytes(word))
    }

    fn bytes(&mut self) -> io::Result<Vec<u8>> {
        let len = self.word()? as usize;
        let mut bytes = tileproof_tensor::zeroed(len).ok_or(io::ErrorKind::OutOfMemory)?;
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn list<T, L: FromIterator<T>>(
        &mut self,
        item: impl Fn(&mut Self) -> io::Result<T>,
    ) -> io::Result<L> {
        let count =
            Some(self.word()?).filter(|&count| count <= MOST_ARGUMENTS).ok_or_else(garbled)?;
        (0..count).map(|_| item(self)).collect()
    }

    fn chain(&mut self) -> io::Result<Chain> {
        let number = self.word()? as usize;
        (number < self.chains.len()).then_some(Chain(number)).ok_or_else(garbled)
    }

    fn text(&mut self) -> io::Result<Arc<str>> {
        let number = self.word()? as usize;
        self.texts.get(number).map(|(text, _)| text.clone()).ok_or_else(garbled)
    }
}
