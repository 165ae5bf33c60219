//! An input's deliveries, from their arrival to their acknowledgement.

use std::rc::Rc;

use futures_util::stream::{self, LocalBoxStream, StreamExt};
use lapin::Consumer;
use lapin::options::BasicAckOptions;

use super::incoming::{InputQueue, Original};
use crate::amqp::connection::error::OrBroker;
use crate::amqp::connection::watch::stopped_delivering;
use crate::error::{Error, Result};

/// Whatever has arrived is the next batch, so a lone message never waits.
///
/// A message that was delivered before comes alone. If it ends the relay again, all before it have
/// been acknowledged, and it is the first to come back.
pub(crate) fn batches(
    consumer: Consumer,
    source: Rc<InputQueue>,
    most: usize,
) -> LocalBoxStream<'static, Result<Vec<Rc<Original>>>> {
    let cancelled = stopped_delivering(&consumer);
    let originals = consumer
        .map(move |delivery| Ok(Rc::new(Original::new(delivery.or_broker()?, source.clone()))));
    let split = |arrived: Vec<Result<Rc<Original>>>| match Result::<Vec<_>>::from_iter(arrived) {
        Ok(all) => {
            let runs = all.chunk_by(|one, next| one.backouts() == 0 && next.backouts() == 0);
            stream::iter(runs.map(|run| Ok(run.to_vec())).collect::<Vec<_>>())
        }
        Err(cause) => stream::iter(vec![Err(cause)]),
    };
    originals.ready_chunks(most).flat_map(split).chain(stream::iter([Err(cancelled)])).boxed_local()
}

/// The deliveries of one channel that have been taken up and not yet acknowledged.
#[derive(Default)]
pub(crate) struct Unacknowledged {
    originals: Vec<Rc<Original>>,
    /// How many have been acknowledged, and the highest of their tags. Tags count from 1.
    count: u64,
    highest: u64,
}

impl Unacknowledged {
    pub fn extend(&mut self, originals: &[Rc<Original>]) {
        self.originals.extend_from_slice(originals);
    }

    /// Acknowledges and returns all that no dead letter holds back.
    pub async fn acknowledge(&mut self) -> Result<Vec<Rc<Original>>> {
        let done: Vec<_> = self.originals.extract_if(.., |original| !original.is_held()).collect();
        let Some(last) = done.last().map(|last| last.delivery.delivery_tag) else {
            return Ok(done);
        };
        self.count += done.len() as u64;
        let multiple = self.count == last && self.highest < last;
        self.highest = self.highest.max(last);
        for original in &done[if multiple { done.len() - 1 } else { 0 }..] {
            if !original.delivery.ack(BasicAckOptions { multiple }).await.or_broker()? {
                return Err(Error::broken("the channel closed before an acknowledgement"));
            }
        }
        Ok(done)
    }
}

/// Keeps an original on its input for as long as it lives.
pub(crate) struct Hold(Rc<Original>);

impl Hold {
    pub fn new(original: &Rc<Original>) -> Hold {
        if original.holds.replace(original.holds.get() + 1) == 0 {
            original.source.held.update(|held| held + 1);
        }
        Hold(original.clone())
    }

    pub fn original(&self) -> &Rc<Original> {
        &self.0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.0.holds.replace(self.0.holds.get() - 1) == 1 {
            self.0.source.held.update(|held| held - 1);
        }
    }
}
