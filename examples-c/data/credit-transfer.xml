<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.001.001.03">
  <CstmrCdtTrfInitn>
    <GrpHdr>
      <MsgId>RUN-2025-03-14</MsgId>
      <CreDtTm>2025-03-14T09:30:00</CreDtTm>
      <NbOfTxs>3</NbOfTxs>
      <CtrlSum>26270.49</CtrlSum>
      <InitgPty><Nm>Example Tools GmbH</Nm></InitgPty>
    </GrpHdr>
    <PmtInf>
      <PmtInfId>SUPPLIERS-11</PmtInfId>
      <PmtMtd>TRF</PmtMtd>
      <ReqdExctnDt>2025-03-17</ReqdExctnDt>
      <Dbtr><Nm>Example Tools GmbH</Nm></Dbtr>
      <DbtrAcct><Id><IBAN>DE72000000000000001001</IBAN></Id></DbtrAcct>
      <DbtrAgt><FinInstnId><BIC>EXAMDEFFXXX</BIC></FinInstnId></DbtrAgt>
      <CdtTrfTxInf>
        <PmtId><EndToEndId>INV-771</EndToEndId></PmtId>
        <Amt><InstdAmt Ccy="EUR">1250.50</InstdAmt></Amt>
        <Cdtr><Nm>Sample Steel SA</Nm></Cdtr>
        <CdtrAcct><Id><IBAN>FR5100000000000000000002002</IBAN></Id></CdtrAcct>
        <RmtInf><Ustrd>Invoice 771</Ustrd></RmtInf>
      </CdtTrfTxInf>
      <CdtTrfTxInf>
        <PmtId><EndToEndId>INV-772</EndToEndId></PmtId>
        <Amt><InstdAmt Ccy="EUR">25000.00</InstdAmt></Amt>
        <Cdtr><Nm>Beispiel Maschinenbau Köln AG</Nm></Cdtr>
        <CdtrAcct><Id><IBAN>DE47000000000000003003</IBAN></Id></CdtrAcct>
        <RmtInf><Ustrd>Invoice 772, parts &amp; labour</Ustrd></RmtInf>
      </CdtTrfTxInf>
      <CdtTrfTxInf>
        <PmtId><EndToEndId>INV-773</EndToEndId></PmtId>
        <Amt><InstdAmt Ccy="EUR">19.99</InstdAmt></Amt>
        <Cdtr><Nm>Example Books BV</Nm></Cdtr>
        <CdtrAcct><Id><IBAN>NL03EXAM0000004004</IBAN></Id></CdtrAcct>
        <RmtInf><Ustrd>Invoice 773</Ustrd></RmtInf>
      </CdtTrfTxInf>
    </PmtInf>
  </CstmrCdtTrfInitn>
</Document>
