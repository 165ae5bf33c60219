//! A large payment file, in the form of ISO 20022 pain.001.

use fastrand::Rng;

use super::spelling::join;
use super::values::Value;
use super::vocabulary::{hex, prose};

const GROUP_SIZE: usize = 100;

/// Only the file's last transaction passes, so that every one is tested.
pub const SELECTOR: &str = "FOR ANY Body.Document.CstmrCdtTrfInitn.PmtInf[] AS P \
    (FOR ANY P.CdtTrfTxInf[] AS T (T.Amt.InstdAmt > 1000000 AND T.Cdtr.PstlAdr.Ctry = 'CH'))";

pub fn file(transactions: usize, seed: u64) -> Vec<u8> {
    let rng = &mut Rng::with_seed(seed);
    let mut transaction = |number: usize| {
        let is_last = number + 1 == transactions;
        let amount = Value::Hundredths(if is_last { 250_000_000 } else { rng.i64(100..5_000_000) });
        let country = if is_last || rng.bool() { "CH" } else { "DE" };
        let (id, name, remark) = (hex(rng, 16), prose(rng, 2), prose(rng, 4));
        format!(
            "<CdtTrfTxInf><PmtId><EndToEndId>{id}</EndToEndId></PmtId>\
             <Amt><InstdAmt Ccy=\"EUR\">{amount}</InstdAmt></Amt>\
             <Cdtr><Nm>{name}</Nm><PstlAdr><Ctry>{country}</Ctry></PstlAdr></Cdtr>\
             <CdtrAcct><Id><IBAN>{country}00{number:018}</IBAN></Id></CdtrAcct>\
             <RmtInf><Ustrd>{remark}</Ustrd></RmtInf></CdtTrfTxInf>"
        )
    };
    let groups = join((0..transactions).step_by(GROUP_SIZE), "", |first| {
        let group = join(first..transactions.min(first + GROUP_SIZE), "", &mut transaction);
        format!("<PmtInf><PmtInfId>G{first}</PmtInfId><PmtMtd>TRF</PmtMtd>{group}</PmtInf>")
    });
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><Document><CstmrCdtTrfInitn><GrpHdr>\
         <NbOfTxs>{transactions}</NbOfTxs></GrpHdr>{groups}</CstmrCdtTrfInitn></Document>"
    )
    .into_bytes()
}
