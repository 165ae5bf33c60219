      * A credit transfer, as the ledger on the mainframe sends it.
       01  TRANSFER.
           05  RECORD-TYPE     PIC X(4).
           05  TRANSFER-ID     PIC X(8).
           05  CREDITOR-IBAN   PIC X(34).
           05  AMOUNT          PIC S9(11)V99 COMP-3.
