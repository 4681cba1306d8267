CREATE TABLE runlock_lease (
    name text NOT NULL COLLATE pg_catalog."C",
    slot smallint NOT NULL,
    run text NOT NULL,
    tenant text NOT NULL,
    fence bigint NOT NULL,
    term_us bigint NOT NULL,
    expires timestamp with time zone NOT NULL
);
CREATE TABLE runlock_note (
    name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    version bigint NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE runlock_state (
    name text NOT NULL COLLATE pg_catalog."C",
    slot smallint NOT NULL,
    format integer NOT NULL,
    run text NOT NULL,
    host text NOT NULL,
    username text NOT NULL,
    pid bigint NOT NULL,
    program text NOT NULL,
    started timestamp with time zone NOT NULL,
    ended timestamp with time zone,
    exit_status bigint NOT NULL,
    window_used timestamp with time zone,
    stop_run text,
    stop_reason text
);
CREATE TABLE runlock_timeline (
    id smallint NOT NULL,
    timeline text NOT NULL,
    since timestamp with time zone
);
INSERT INTO runlock_lease VALUES ('daily', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21438 3536290000000', 1798720105790, 30000000, '2026-12-31 12:28:55.829469+00');
INSERT INTO runlock_lease VALUES ('Été: a/b', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21463 3536390000000', 1798720105895, 30000000, '2026-12-31 12:28:55.910565+00');
INSERT INTO runlock_lease VALUES ('ls-d249fd173b220f0b', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21482 3536470000000', 1798720105978, 30000000, '2026-12-31 12:28:55.993113+00');
INSERT INTO runlock_lease VALUES ('nightly', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21621 3536980000000', 1798720106503, 30000000, '2026-12-31 12:28:56.549085+00');
INSERT INTO runlock_lease VALUES ('scheduled', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21657 3537120000000', 1798720106651, 30000000, '2026-12-31 12:28:56.731266+00');
INSERT INTO runlock_lease VALUES ('retried', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21742 3537440000000', 1798720106960, 30000000, '2026-12-31 12:28:56.99004+00');
INSERT INTO runlock_lease VALUES ('replaced', 2, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21847 3537780000000', 1798720107323, 30000000, '2026-12-31 12:28:57.372266+00');
INSERT INTO runlock_lease VALUES ('replaced', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21907 3537950000000', 1798720109701, 30000000, '2026-12-31 12:28:59.709408+00');
INSERT INTO runlock_lease VALUES ('crashed', 1, '71f66c76437491b7', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22186 3540270000000', 1798720109793, 3000000, '2026-12-31 12:28:32.794883+00');
INSERT INTO runlock_lease VALUES ('held', 1, '6241f2d171ff8a71', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22210 3540390000000', 1798720109893, 3153600000000000, '2126-12-07 12:28:29.899181+00');
INSERT INTO runlock_lease VALUES ('paused', 1, '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22271 3540580000000', 1798720110117, 30000000, '2026-12-31 12:29:00.150454+00');
INSERT INTO runlock_note VALUES ('daily', 'history', 4178036804266061103, '{"format":1,"first":"2026-12-31T12:28:25.818671411Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:25.829730677Z","counted":[{"slot":1,"runs":["9788725459bbf6ed"]}],"attempts":[{"run":"9788725459bbf6ed","slot":1,"host":"db1","user":"root","pid":21438,"program":"true","started":"2026-12-31T12:28:25.818671411Z","ended":"2026-12-31T12:28:25.829730677Z","window":"2026-12-31T12:28:25.765276Z"}]}\012{"run":"9788725459bbf6ed","slot":1,"host":"db1","user":"root","pid":21438,"program":"true","started":"2026-12-31T12:28:25.818671411Z","ended":"2026-12-31T12:28:25.829730677Z"}\012');
INSERT INTO runlock_note VALUES ('Été: a/b', 'history', 3596390051347041037, '{"format":1,"first":"2026-12-31T12:28:25.900737536Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:25.910748698Z","counted":[{"slot":1,"runs":["95c676deac09c567"]}]}\012{"run":"95c676deac09c567","slot":1,"host":"db1","user":"root","pid":21463,"program":"true","started":"2026-12-31T12:28:25.900737536Z","ended":"2026-12-31T12:28:25.910748698Z"}\012');
INSERT INTO runlock_note VALUES ('ls-d249fd173b220f0b', 'history', 773291845016228273, '{"format":1,"first":"2026-12-31T12:28:25.983658715Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:25.993387343Z","counted":[{"slot":1,"runs":["ca7f42a17c8f452f"]}]}\012{"run":"ca7f42a17c8f452f","slot":1,"host":"db1","user":"root","pid":21482,"program":"ls","started":"2026-12-31T12:28:25.983658715Z","ended":"2026-12-31T12:28:25.993387343Z"}\012');
INSERT INTO runlock_note VALUES ('replaced', 'history', 2563632984563081955, '{"format":1,"first":"2026-12-31T12:28:27.348925286Z","runs":3,"failures_in_a_row":0,"failures":1,"last_success":"2026-12-31T12:28:29.711651874Z","last_failure":"2026-12-31T12:28:29.618627596Z","counted":[{"slot":2,"runs":["92221f09da8e33ef"]},{"slot":1,"runs":["1bf1bd26a168a4c0","f3185f8bf77fca07"]}]}\012{"run":"1bf1bd26a168a4c0","slot":1,"host":"db1","user":"root","pid":21907,"program":"true","started":"2026-12-31T12:28:29.705857935Z","ended":"2026-12-31T12:28:29.711651874Z"}\012{"run":"f3185f8bf77fca07","slot":1,"host":"db1","user":"root","pid":21785,"program":"sh","started":"2026-12-31T12:28:27.107723694Z","ended":"2026-12-31T12:28:29.618627596Z","exit":123,"reason":"replace"}\012{"run":"92221f09da8e33ef","slot":2,"host":"db1","user":"root","pid":21847,"program":"true","started":"2026-12-31T12:28:27.348925286Z","ended":"2026-12-31T12:28:27.372606183Z"}\012');
INSERT INTO runlock_note VALUES ('retried', 'history', 1462014806188331967, '{"format":1,"first":"2026-12-31T12:28:26.865480479Z","runs":2,"failures_in_a_row":2,"failures":2,"last_failure":"2026-12-31T12:28:26.990255472Z","counted":[{"slot":1,"runs":["9c94bc408af2de27","271cc5fe5efdf722"],"exit":1}],"attempts":[{"run":"271cc5fe5efdf722","slot":1,"host":"db1","user":"root","pid":21697,"program":"false","started":"2026-12-31T12:28:26.865480479Z","ended":"2026-12-31T12:28:26.874055174Z","exit":1,"window":"2026-12-31T12:28:26.832633Z"},{"run":"9c94bc408af2de27","slot":1,"host":"db1","user":"root","pid":21742,"program":"false","started":"2026-12-31T12:28:26.965329996Z","ended":"2026-12-31T12:28:26.990255472Z","exit":1,"window":"2026-12-31T12:28:26.930965Z"}]}\012{"run":"9c94bc408af2de27","slot":1,"host":"db1","user":"root","pid":21742,"program":"false","started":"2026-12-31T12:28:26.965329996Z","ended":"2026-12-31T12:28:26.990255472Z","exit":1}\012{"run":"271cc5fe5efdf722","slot":1,"host":"db1","user":"root","pid":21697,"program":"false","started":"2026-12-31T12:28:26.865480479Z","ended":"2026-12-31T12:28:26.874055174Z","exit":1}\012');
INSERT INTO runlock_note VALUES ('replaced', 'skips', 243469819959990064, '1 1\012');
INSERT INTO runlock_note VALUES ('nightly', 'history', 4164809672879342420, '{"format":1,"first":"2026-12-31T12:28:26.065212491Z","runs":4,"failures_in_a_row":2,"failures":2,"last_success":"2026-12-31T12:28:26.163703107Z","last_failure":"2026-12-31T12:28:26.553942204Z","expect_every_ns":2592000000000000000,"alert_after_ns":7200000000000,"counted":[{"slot":1,"runs":["3c81b3b747039425","d718d97d2708fb75","2c71bdacd7f65c3f","ecdc247b78db479e"],"exit":3}]}\012{"run":"3c81b3b747039425","slot":1,"host":"db1","user":"root","pid":21621,"program":"/bin/sh","started":"2026-12-31T12:28:26.519352947Z","ended":"2026-12-31T12:28:26.553942204Z","exit":3}\012{"run":"d718d97d2708fb75","slot":1,"host":"db1","user":"root","pid":21560,"program":"sleep","started":"2026-12-31T12:28:26.269253805Z","ended":"2026-12-31T12:28:26.419644792Z","exit":124,"reason":"max-time"}\012{"run":"2c71bdacd7f65c3f","slot":1,"host":"db1","user":"root","pid":21528,"program":"true","started":"2026-12-31T12:28:26.148751317Z","ended":"2026-12-31T12:28:26.163703107Z"}\012{"run":"ecdc247b78db479e","slot":1,"host":"db1","user":"root","pid":21504,"program":"true","started":"2026-12-31T12:28:26.065212491Z","ended":"2026-12-31T12:28:26.0696939Z"}\012');
INSERT INTO runlock_note VALUES ('scheduled', 'schedule', 192354386470824550, '{"format":1,"at":"0 3 * * *","zone":"UTC","within_ns":3153600000000000000}\012');
INSERT INTO runlock_note VALUES ('scheduled', 'labels', 690029626905143541, '{"format":1,"runs":[{"slot":1,"run":"93a6d0470bce89aa","label":"ci/41"}]}\012');
INSERT INTO runlock_note VALUES ('scheduled', 'history', 774333392111412182, '{"format":1,"first":"2026-12-31T12:28:26.669729793Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:26.732136989Z","counted":[{"slot":1,"runs":["93a6d0470bce89aa"]}]}\012{"run":"93a6d0470bce89aa","slot":1,"host":"db1","user":"root","pid":21657,"program":"true","started":"2026-12-31T12:28:26.669729793Z","ended":"2026-12-31T12:28:26.732136989Z","label":"ci/41"}\012');
INSERT INTO runlock_note VALUES ('held', 'queue', 1273315503024798418, '{"format":1,"places":[{"run":"5e930b55fc4e62a7","host":"db1","user":"root","pid":22244,"label":"ci/42","since":"2026-12-31T12:28:29.975204106Z","tenant":"e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22244 3540490000000","slots":1,"renewed":"2026-12-31T12:28:29.995388258Z","term_ns":3153600000000000000}]}\012');
INSERT INTO runlock_note VALUES ('paused', 'history', 2027612394922415414, '{"format":1,"first":"2026-12-31T12:28:30.132805119Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:30.157739098Z","counted":[{"slot":1,"runs":["ff38d42907c753b3"]}]}\012{"run":"ff38d42907c753b3","slot":1,"host":"db1","user":"root","pid":22271,"program":"true","started":"2026-12-31T12:28:30.132805119Z","ended":"2026-12-31T12:28:30.157739098Z"}\012');
INSERT INTO runlock_note VALUES ('replaced', 'replace', 2834792696760312033, '1bf1bd26a168a4c0');
INSERT INTO runlock_note VALUES ('paused', 'pause', 2566690474158794047, '{"format":1,"pauses":[{"until":"2126-12-07T12:28:30.449852741Z","by":"root@db1","reason":"new disk","since":"2026-12-31T12:28:30.449852741Z"}],"ended":[{"since":"2026-12-31T12:28:30.275997276Z","until":"2026-12-31T12:28:30.358392405Z"}]}\012');
INSERT INTO runlock_note VALUES ('', 'pause', 3461367689759255990, '{"format":1,"pauses":[{"until":"2126-12-07T12:28:30.47328188Z","host":"drained","by":"root@db1","since":"2026-12-31T12:28:30.47328188Z"}]}\012');
INSERT INTO runlock_state VALUES ('daily', 1, 1, '9788725459bbf6ed', 'db1', 'root', 21438, 'true', '2026-12-31 12:28:25.818671+00', '2026-12-31 12:28:25.82973+00', 0, '2026-12-31 12:28:25.765276+00', NULL, NULL);
INSERT INTO runlock_state VALUES ('Été: a/b', 1, 1, '95c676deac09c567', 'db1', 'root', 21463, 'true', '2026-12-31 12:28:25.900737+00', '2026-12-31 12:28:25.910748+00', 0, NULL, NULL, NULL);
INSERT INTO runlock_state VALUES ('ls-d249fd173b220f0b', 1, 1, 'ca7f42a17c8f452f', 'db1', 'root', 21482, 'ls', '2026-12-31 12:28:25.983658+00', '2026-12-31 12:28:25.993387+00', 0, NULL, NULL, NULL);
INSERT INTO runlock_state VALUES ('nightly', 1, 1, '3c81b3b747039425', 'db1', 'root', 21621, '/bin/sh', '2026-12-31 12:28:26.519352+00', '2026-12-31 12:28:26.553942+00', 3, NULL, NULL, NULL);
INSERT INTO runlock_state VALUES ('scheduled', 1, 1, '93a6d0470bce89aa', 'db1', 'root', 21657, 'true', '2026-12-31 12:28:26.669729+00', '2026-12-31 12:28:26.732136+00', 0, NULL, NULL, NULL);
INSERT INTO runlock_state VALUES ('retried', 1, 1, '9c94bc408af2de27', 'db1', 'root', 21742, 'false', '2026-12-31 12:28:26.965329+00', '2026-12-31 12:28:26.990255+00', 1, '2026-12-31 12:28:26.930965+00', NULL, NULL);
INSERT INTO runlock_state VALUES ('replaced', 2, 1, '92221f09da8e33ef', 'db1', 'root', 21847, 'true', '2026-12-31 12:28:27.348925+00', '2026-12-31 12:28:27.372606+00', 0, NULL, NULL, NULL);
INSERT INTO runlock_state VALUES ('replaced', 1, 1, '1bf1bd26a168a4c0', 'db1', 'root', 21907, 'true', '2026-12-31 12:28:29.705857+00', '2026-12-31 12:28:29.711651+00', 0, NULL, 'f3185f8bf77fca07', 'replace');
INSERT INTO runlock_state VALUES ('crashed', 1, 1, '71f66c76437491b7', 'db1', 'root', 22186, 'sh', '2026-12-31 12:28:29.805671+00', NULL, 0, NULL, NULL, NULL);
INSERT INTO runlock_state VALUES ('held', 1, 1, '6241f2d171ff8a71', 'db1', 'root', 22210, 'sh', '2026-12-31 12:28:29.906755+00', NULL, 0, NULL, NULL, NULL);
INSERT INTO runlock_state VALUES ('paused', 1, 1, 'ff38d42907c753b3', 'db1', 'root', 22271, 'true', '2026-12-31 12:28:30.132805+00', '2026-12-31 12:28:30.157739+00', 0, NULL, NULL, NULL);
INSERT INTO runlock_timeline VALUES (1, '00000001', NULL);
ALTER TABLE ONLY runlock_lease
    ADD CONSTRAINT runlock_lease_pkey PRIMARY KEY (name, slot);
ALTER TABLE ONLY runlock_note
    ADD CONSTRAINT runlock_note_pkey PRIMARY KEY (name, kind);
ALTER TABLE ONLY runlock_state
    ADD CONSTRAINT runlock_state_pkey PRIMARY KEY (name, slot);
ALTER TABLE ONLY runlock_timeline
    ADD CONSTRAINT runlock_timeline_pkey PRIMARY KEY (id);
