//! The rules of ESQL that the case files do not reach.

use std::time::{Duration, UNIX_EPOCH};

use trommel_selector::{Clock, Settings, TimeZone};

use super::*;

const ORDER: &str = r#"{"md":{"PutDate":"20240209","PutTime":"07050025","Expiry":600,"Priority":4},
    "properties":{"flag":"yes","n":7,"app.tier":"gold"},
    "body":"<O xmlns:p='urn:p' id='7'><L><S>a</S><N>2</N></L><L><S>b</S><N>3.5</N></L><p:X>1</p:X><T>10</T><D>2024-02-09T07:05:00.1234567+01:00</D><E/></O>"}"#;

fn assert_each(expected: &str, filters: &str) {
    let order = message(ORDER);
    let filters = filters.lines().map(str::trim).filter(|line| !line.is_empty());
    let options = CompileOptions::new().dialect(Dialect::Esql);
    let wrong: Vec<_> = filters
        .map(|text| {
            (
                text,
                Selector::compile_with(text, &options)
                    .map_or("syntax-error".into(), |selector| outcome(&selector, &order)),
            )
        })
        .filter(|(_, found)| found != expected)
        .map(|(text, found)| format!("{text}: {found}"))
        .collect();
    assert!(wrong.is_empty(), "not {expected}:\n{}", wrong.join("\n"));
}

#[test]
fn numbers() {
    assert_each("true", "
        CAST(DECIMAL '1' / 3 AS CHAR) = '0.3333333333333333333333333333333333'
        CAST(DECIMAL '2' / 3 AS CHAR) = '0.6666666666666666666666666666666667'
        CAST(DECIMAL '10' / 4 AS CHAR) = '2.5' AND CAST(DECIMAL '6.00' / 2 AS CHAR) = '3.00'
        DECIMAL '1e100000' + 1 = DECIMAL '1e100000' AND DECIMAL '1e-999999999' > 0
        9223372036854775808 = DECIMAL '9223372036854775808' AND 1e400 > 1e308 IS NOT NULL
        DECIMAL 'INF' IS +INF AND DECIMAL '-INF' IS INF AND DECIMAL 'NAN' IS NAN AND DECIMAL 'MAX' IS NUM
        DECIMAL 'MAX' < DECIMAL 'INF' AND '12' IS NOT NUMBER
        ROUND(2.5, 0) = 2 AND ROUND(-2.1, 0 MODE ROUND_UP) = -3 AND ROUND(1250, -2) = 1200 AND ROUND(2.675, 2 MODE ROUND_HALF_UP) = 2.68
        TRUNCATE(DECIMAL '-9.99', 1) = DECIMAL '-9.9' AND CEIL(-1.5) = -1 AND FLOOR(DECIMAL '-1.5') = -2
        ABS(-3) = 3 AND SIGN(DECIMAL '-0.1') = -1 AND MOD(-9, 4) = -1 AND MOD(-9223372036854775807 - 1, -1) = 0
        BITAND(7, 6, 12) = 4 AND BITOR(1, 2, 4, 8) = 15 AND BITXOR(5, 1) = 4 AND BITNOT(0) = -1
        POWER(2, 10) = 1024 AND SQRT('16') = 4 AND LOG10(1000) > 2.99 AND DEGREES(ATAN2(1, 1)) = 45
        CAST(5.0 AS CHAR) = '5E+0' AND CAST(0.001 AS CHAR) = '1E-3' AND CAST(0.1 + 0.2 AS DECIMAL) = DECIMAL '0.3'
        CAST(DECIMAL '2.5' AS INT) = 2 AND CAST(' +12 ' AS INT) = 12 AND -Body.O.T = -10 AND Body.O.L[2].N * 2 = 7
        CAST(1234567.891 AS CHAR FORMAT '#,##0.00') = '1,234,567.89' AND CAST(-5 AS CHAR FORMAT '0.0;(0.0)') = '(5.0)'
        CAST(1234.5 AS CHAR FORMAT '#,##0.00:groupsep=.:decsep=,') = '1.234,50' AND CAST(12345 AS CHAR FORMAT '0.00E00') = '1.23E04'
        CAST('1.234,50' AS DECIMAL FORMAT '#,##0.00:groupsep=.:decsep=,') = 1234.5 AND CAST('(7)' AS INT FORMAT '0;(0)') = -7
        CAST(5 AS CHAR FORMAT '*x###0') = 'xxx5' AND CAST(0.5 AS CHAR FORMAT '+#.##') = '+.5'");
}

#[test]
fn strings() {
    assert_each("true", "
        SUBSTRING('abcdef' FROM 0 FOR 3) = 'ab' AND SUBSTRING('abcdef' FROM -2) = 'abcdef' AND SUBSTRING('äöü' FROM 2 FOR 1) = 'ö'
        SUBSTRING('a-b-c' BEFORE '-') = 'a' AND SUBSTRING('abc-d' BEFORE '-' FOR 2) = 'bc' AND SUBSTRING('a-bcd' AFTER '-' FOR 2) = 'bc'
        POSITION('aa' IN 'aaaa' REPEAT 3) = 3 AND POSITION('b' IN 'abcb' REPEAT -1) = 4 AND POSITION('b' IN 'äbcb' FROM 3 REPEAT -1) = 2
        POSITION('' IN 'x') = 1 AND POSITION('x' IN 'x' FROM 2) = 0
        TRIM('  a ') || '.' = 'a.' AND TRIM(LEADING 'x' FROM 'xxax') = 'ax' AND TRIM('x' FROM 'xax') = 'a' AND LENGTH(TRIM(TRAILING FROM ' a ')) = 2
        TRIM(X'000100') = X'01' AND LTRIM(B'0010') = B'10' AND LENGTH(RTRIM('a  ')) = 1
        OVERLAY('abcdef' PLACING 'XY' FROM 2) = 'aXYdef' AND OVERLAY('abc' PLACING '' FROM 2 FOR 1) = 'ac'
        REPLACE('aaa', 'aa', 'b') = 'ba' AND REPLACE('a-b', '-') = 'ab' AND TRANSLATE('ä1b2', '12ä', 'xy') = 'xby'
        UPPER('straße') = 'STRAßE' AND LEFT('äb', 1) = 'ä' AND RIGHT('ab', 5) = 'ab' AND REPLICATE('ab', 2) = 'abab' AND LENGTH(SPACE(-1)) = 0
        CONTAINS(flag, 'e') AND STARTSWITH(flag, '') AND ENDSWITH(flag, 'es') AND NOT CONTAINS(flag, 'x')
        BASE64ENCODE(X'4a4b') = 'Sks=' AND BASE64DECODE('Sks=') = X'4A4B' AND SQL.LENGTH(B'101') = 3
        CAST(X'4A4B' AS CHAR) = 'X''4a4b''' AND CAST('A' AS BLOB CCSID 500) = X'C1' AND CAST('A' AS BLOB CCSID 1200 ENCODING 546) = X'4100'
        CAST(CAST(-2 AS BLOB) AS INTEGER) = -2 AND CAST(X'81' AS BIT) = B'10000001' AND X'01' < X'0100'
        flag LIKE 'y' || '%' AND 'a_b' LIKE 'a\\_b' AND 'ab ' NOT LIKE 'ab' AND 'xäy' LIKE '%_y' AND 'abcabd' LIKE '%a_d%'
        flag = ‘yes' and flag = ‘yes’ AND LENGTH('it’s') = 4");
}

#[test]
fn datetimes() {
    assert_each("true", "
        DATE '2024-01-31' + INTERVAL '1' MONTH = DATE '2024-02-29' AND TIME '23:30:00' + INTERVAL '1' HOUR = TIME '00:30:00'
        (DATE '2024-03-30' - DATE '2024-01-31') MONTH = INTERVAL '1' MONTH AND (DATE '2023-01-31' - DATE '2024-03-30') YEAR = INTERVAL '-1' YEAR
        CAST(INTERVAL '1' DAY + INTERVAL '90.5' SECOND AS CHAR) = 'INTERVAL ''1 00:01:30.5'' DAY TO SECOND'
        INTERVAL '3' DAY = 'INTERVAL ''72'' HOUR' AND CAST(INTERVAL '36' HOUR AS INTERVAL DAY) = INTERVAL '1' DAY AND CAST(INTERVAL '2' DAY AS INT) = 2
        CAST(Body.O.D AS GMTTIMESTAMP) = GMTTIMESTAMP '2024-02-09 06:05:00.123456' AND Body.O.D > TIMESTAMP '2024-02-09 00:00:00'
        DATE '2024-02-09' = TIMESTAMP '2024-02-09 00:00:00' AND CAST(DATE '2024-02-09', TIME '07:05:00' AS TIMESTAMP) = '2024-02-09 07:05:00'
        EXTRACT(DAYOFWEEK FROM DATE '2024-02-11') = 1 AND EXTRACT(WEEKOFYEAR FROM DATE '2024-01-07') = 2 AND EXTRACT(ISLEAPYEAR FROM DATE '2024-01-01')
        EXTRACT(DAYS FROM DATE '0001-01-01') = 1 AND EXTRACT(WEEKS FROM DATE '0001-01-07') = 2 AND EXTRACT(QUARTERS FROM DATE '0002-04-01') = 6
        EXTRACT(SECOND FROM TIME '07:05:01.25') = 1.25 AND EXTRACT(MINUTE FROM INTERVAL '4:05' HOUR TO MINUTE) = 5
        CAST(TIMESTAMP '2024-02-09 17:05:00.25' AS CHAR FORMAT 'EEE d MMMM yy, h:mm a SSS D F e') = 'Fri 9 February 24, 5:05 PM 250 40 2 6'
        CAST(GMTTIMESTAMP '2024-02-09 07:05:00' AS CHAR FORMAT 'IU') = '2024-02-09T07:05:00.000Z'
        CAST('9 feb 53 12:30 am' AS TIMESTAMP FORMAT 'd MMM yy hh:mm a') = TIMESTAMP '1953-02-09 00:30:00'
        CAST('2024-02-09T07:05+01:00' AS GMTTIMESTAMP FORMAT 'I') = GMTTIMESTAMP '2024-02-09 06:05:00' AND CAST('2024040' AS DATE FORMAT 'yyyyDDD') = '2024-02-09'
        Root.MQMD.PutDate = DATE '2024-02-09' AND Root.MQMD.PutTime = GMTTIME '07:05:00.25'
        Properties.ExpirationTime = TIMESTAMP '2024-02-09 07:06:00.25' AND CURRENT_TIMESTAMP = CURRENT_GMTTIMESTAMP");
}

#[test]
fn paths_and_lists() {
    assert_each(
        "true",
        r#"
        Body.O.{'urn:p'}:X = 1 AND Body.O."urn:p":X = 1 AND Body.O.*:X = 1 AND Body.O.X IS NULL AND Body.O.:T = 10
        Body.O.{'L'}[<].S = 'b' AND Body.O.L[LAST].S = 'b' AND Body.O.L[<2].S = 'a' AND Body.O.L[n - 5].S = 'b' AND Body.O.{UPPER('t')} = 10
        CARDINALITY(Body.O.(XMLNSC.Attribute)[]) = 1 AND CARDINALITY(Body.O.*[]) = 8 AND Body.O.(XMLNSC.Attribute) IS NOT NULL
        FIELDNAME(Body) = 'XMLNSC' AND FIELDNAMESPACE(Body.O.*:X) = 'urn:p' AND FIELDTYPE(Body.O.L) = XMLNSC.Folder AND FIELDNAME(Root.*[2]) = 'MQMD'
        Root.MQRFH2.usr.n = '7' AND Root.MQRFH2.app.tier = 'gold' AND app.tier = 'gold' AND Root.XML.O.T = 10 AND Root.JSON.Data IS NULL
        FOR ALL Body.O.L[] (L.N + 0 < Body.O.T) AND FOR SOME Body.O.L[] AS A, Body.O.L[] AS B (A.S < B.S) AND FOR ALL Body.O.No[] AS X (FALSE)
        (SELECT SUM(CAST(L.N AS DECIMAL)) FROM Body.O.L[] AS L) = 5.5 AND (SELECT COUNT(*) FROM Body.O AS O, O.L[] AS L) = 2
        'b' IN (SELECT L.S FROM Body.O.L[] AS L) AND 10 IN (Body.O.T[]) AND 'c' NOT IN (SELECT ITEM L.S FROM Body.O.L[])
        THE(SELECT * FROM Body.O.L[] AS L WHERE L.N > 100) IS NULL AND SINGULAR(SELECT L.* FROM Body.O.L[] AS L WHERE L.S = 'a')
        Body.O.L = ROW('a' AS S, 2 AS N) AND Body.O.L <> ROW('a' AS S, 2 AS M) AND (SELECT ITEM L.S FROM Body.O.L[] AS L) = LIST{'a', 'b'}
        FOR ANY (SELECT L.S AS Sku FROM Body.O.L[] AS L) AS R (R.Sku = 'b') AND FOR ALL LIST{1, 2} AS V (V < 3)
        5 BETWEEN SYMMETRIC 9 AND 1 AND NOT 5 BETWEEN 9 AND 1 AND NULLIF(1, 1) IS NULL AND COALESCE(NULL, Body.O.E, 1 / 0) = ''
        CASE flag WHEN 'no' THEN 1 / 0 WHEN 'yes' THEN 2 END = 2 AND CASE WHEN gone THEN 1 END IS NULL AND JMSPriority = 4"#,
    );
}

#[test]
fn failures() {
    assert_each(
        "eval-error",
        "
        9223372036854775807 + n > 0
        1e308 * 10 > 0
        DECIMAL 'MAX' * DECIMAL 'MAX' > 0
        DECIMAL '1' / 0 > 0
        SQRT(-1) > 0
        LENGTH(REPLICATE('ab', 9223372036854775807)) > 0
        LENGTH(SPACE(2000000)) > 0
        LENGTH(REPLACE(SPACE(100000), ' ', SPACE(100000))) > 0
        LENGTH(CAST(DECIMAL '1e999999' AS CHAR FORMAT '0')) > 0
        DATE '9999-12-31' + INTERVAL '1' DAY > CURRENT_DATE
        DATE '2024-01-01' - DATE '2023-01-01' > INTERVAL '1' DAY
        INTERVAL '1' MONTH > INTERVAL '1' DAY
        EXTRACT(HOUR FROM DATE '2024-01-01') = 0
        Body.O.L[0].S = 'a'
        Body.O.{gone} = 'a'
        Body.O.L[] = 'a'
        (SELECT SUM(L.N) FROM Body.O.L[] AS L) > 0
        flag LIKE 'a\\b'
        n LIKE '7'
        flag || n = 'a'
        CAST('100' AS DECIMAL(4, 2)) > 0
        CAST('€' AS BLOB CCSID 819) = X'00'
        n AND TRUE",
    );
    assert_each(
        "syntax-error",
        "
        RAND() > 0
        UUIDASCHAR = 'a'
        1 + 2
        UPPER(flag)
        LENGTH(flag, 1) = 1
        EXISTS(Body.O.L)
        Body.O.L[].S = 'a'
        Environment.x = 1
        (SELECT AVG(L.N) FROM Body.O.L[] AS L) > 0
        (SELECT DISTINCT L.N FROM Body.O.L[] AS L) > 0
        (SELECT ITEM COUNT(*) FROM Body.O.L[] AS L) > 0
        CAST(n AS VARCHAR) = '7'
        DATE '2023-02-30' > CURRENT_DATE
        INTERVAL '1-12' YEAR TO MONTH IS NULL
        n = 1 /* open",
    );
}

#[test]
fn the_clock_and_the_time_zone_are_settings() {
    let mut settings = Settings::default();
    settings.clock = Clock::fixed(UNIX_EPOCH + Duration::from_secs(1_707_519_600));
    settings.time_zone = TimeZone::named("+05:30").unwrap();
    let text = "CURRENT_GMTDATE = DATE '2024-02-09' AND CURRENT_TIMESTAMP = TIMESTAMP '2024-02-10 04:30:00' \
                AND LOCAL_TIMEZONE = INTERVAL '330' MINUTE AND GMTTIME '23:00:00' = CURRENT_TIME";
    let selector = compile(Dialect::Esql, text);
    assert_eq!(selector.constant(), None);
    assert_eq!(
        selector.evaluate_with(&Message::new(), &settings, &mut Scratch::new()),
        Ok(Truth::True)
    );
    assert!(TimeZone::named("Mars/Olympus").unwrap_err().to_string().contains("Mars/Olympus"));
}

#[test]
fn a_named_zone_has_the_offset_of_the_instant_whatever_the_day() {
    let (winter, summer) = (1_798_718_400, 1_782_907_200);
    for (written, local) in [
        ("2026-07-01T18:30:00+02:00", "2026-07-01 18:30:00"),
        ("2026-12-01T18:30:00+02:00", "2026-12-01 17:30:00"),
        ("2026-03-29T00:59:59Z", "2026-03-29 01:59:59"),
        ("2026-03-29T01:00:00Z", "2026-03-29 03:00:00"),
    ] {
        let text = format!(
            "CAST(Body.t AS TIMESTAMP) = TIMESTAMP '{local}' \
             AND CAST(Body.t AS GMTTIMESTAMP) = TIMESTAMP '{local}' \
             AND CAST(TIMESTAMP '{local}' AS GMTTIMESTAMP) = CAST(Body.t AS GMTTIMESTAMP)"
        );
        let (selector, message) =
            (compile(Dialect::Esql, &text), message(&format!(r#"{{"body":"<t>{written}</t>"}}"#)));
        for today in [winter, summer] {
            let mut settings = Settings::default();
            settings.clock = Clock::fixed(UNIX_EPOCH + Duration::from_secs(today));
            settings.time_zone = TimeZone::named("Europe/Berlin").unwrap();
            let found = selector.evaluate_with(&message, &settings, &mut Scratch::new());
            assert_eq!(found, Ok(Truth::True), "{written}");
        }
    }
}

#[test]
fn a_failed_test_is_undecided_only_if_it_mattered() {
    let selector = compile(Dialect::Esql, "Body.P.Amount > 5 AND Body.P.Ccy = 'EUR'");
    for (currency, is_undecided) in [("EUR", true), ("USD", false)] {
        let payment =
            message(&format!(r#"{{"body":"<P><Amount>12,5</Amount><Ccy>{currency}</Ccy></P>"}}"#));
        let error = selector.evaluate(&payment, &mut Scratch::new()).unwrap_err();
        assert_eq!((error.is_undecided(), error.span()), (is_undecided, Some(0..17)));
        assert!(!error.text().contains("12,5"), "{error}");
        assert_eq!(outcome(&selector, &payment), "eval-error");
    }
}

#[test]
fn namespace_options() {
    let document = message(r#"{"body":"<D xmlns='urn:d'><A>1</A></D>"}"#);
    let result = |text, options: CompileOptions| {
        outcome(&Selector::compile_with(text, &options).unwrap(), &document)
    };
    assert_eq!(result("Body.D.A = 1", CompileOptions::new()), "unknown");
    assert_eq!(result("Body.D.A = 1", CompileOptions::new().any_namespace(true)), "true");
    assert_eq!(result("Body.:D.A = 1", CompileOptions::new().any_namespace(true)), "unknown");
    assert_eq!(
        result("Root.XMLNSC.d:D.d:A = 1", CompileOptions::new().namespace("d", "urn:d")),
        "true"
    );
}

/// Other people's files, read in place.
#[test]
#[ignore = "needs ../shared/samples"]
fn real_documents() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/samples");
    let bodies = std::fs::read_dir(folder.join("bodies")).unwrap();
    let read = |path: &std::path::Path| {
        trommel_message::MessageReader::new(&*std::fs::read(path).unwrap(), Some(path))
            .next()
            .unwrap()
            .unwrap()
    };
    let buffers = ["mq/single_rfh2.dat", "mq/multiple_rfh2.dat"].map(|name| folder.join(name));
    for path in bodies
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with("SOURCES.md"))
        .chain(buffers)
    {
        crate::diagnostics::assert_paths_can_be_pasted(&read(&path));
    }
    let sum = "(SELECT SUM(CAST(T.Amt.InstdAmt AS DECIMAL)) FROM Body.Document.CstmrCdtTrfInitn.PmtInf[] AS P, P.CdtTrfTxInf[] AS T)";
    let selector = Selector::compile_with(
        &format!("CAST({sum} AS CHAR) = '6655.86'"),
        &CompileOptions::new().any_namespace(true),
    );
    assert_eq!(
        outcome(&selector.unwrap(), &read(&folder.join("bodies/pain.001.001.03.xml"))),
        "true"
    );
}

#[test]
fn text_that_does_not_fit_its_format_is_refused() {
    assert_each(
        "eval-error",
        "
        CAST('12,50' AS DECIMAL FORMAT '#,##0.00') > 0
        CAST('1,2,3' AS DECIMAL FORMAT '#,##0') > 0
        CAST('1.5' AS INTEGER FORMAT '0') > 0
        CAST('5 6 2024-02' AS DATE FORMAT 'F e yyyy-MM') IS NULL
        CAST('1 54 2023' AS DATE FORMAT 'e w yyyy') IS NULL
    ",
    );
    assert_each("true", "
        CAST('12,34,567' AS INTEGER FORMAT '#,##,##0') = 1234567 AND CAST('1250.00' AS INTEGER FORMAT '#,##0.00') = 1250
        CAST('5 5 2024-02' AS DATE FORMAT 'F e yyyy-MM') = DATE '2024-02-29'
        CAST('1 53 2023' AS DATE FORMAT 'e w yyyy') = DATE '2023-12-31'
        CAST(DECIMAL '-1.5e40' AS CHAR) = '-15' || REPLICATE('0', 39) AND CAST(DECIMAL '0e5' AS CHAR) = '0'
        LOWER('İÄ') = 'iä'
    ");
}

#[test]
fn the_first_row_of_a_select_compares_as_a_row() {
    assert_each(
        "true",
        "
        THE(SELECT l.S, l.N FROM Body.O.L[] AS l) = ROW('a' AS S, '2' AS N)
        THE(SELECT l.* FROM Body.O.L[] AS l WHERE l.S = 'b') <> ROW('a' AS S, '2' AS N)
    ",
    );
}
