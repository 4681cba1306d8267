CREATE TABLE `runlock_lease` (
  `lock_key` varbinary(192) NOT NULL,
  `slot` smallint(5) unsigned NOT NULL,
  `name` varchar(1024) NOT NULL,
  `run` varchar(16) NOT NULL,
  `tenant` varchar(255) NOT NULL,
  `fence` bigint(20) unsigned NOT NULL,
  `term_us` bigint(20) unsigned NOT NULL,
  `expires` datetime(6) NOT NULL,
  PRIMARY KEY (`lock_key`,`slot`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `runlock_lease` VALUES
('crashed', '1', 'crashed', 'cb8d3c382a6055a1', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 20342 3529150000000', '1798720098654', '3000000', '2026-12-31 12:28:21.655948'),
('daily', '1', 'daily', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19356 3525350000000', '1798720094840', '30000000', '2026-12-31 12:28:44.876000'),
('held', '1', 'held', '486d3b6a97c411f1', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 20398 3529250000000', '1798720098744', '3000000', '2026-12-31 12:28:21.745250'),
('ls-d249fd173b220f0b', '1', 'ls-d249fd173b220f0b', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19394 3525580000000', '1798720095076', '30000000', '2026-12-31 12:28:45.080093'),
('nightly', '1', 'nightly', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19481 3526040000000', '1798720095532', '30000000', '2026-12-31 12:28:45.534648'),
('paused', '1', 'paused', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 20495 3529450000000', '1798720098965', '30000000', '2026-12-31 12:28:48.975640'),
('replaced', '1', 'replaced', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19679 3526670000000', '1798720098548', '30000000', '2026-12-31 12:28:48.552630'),
('replaced', '2', 'replaced', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19643 3526570000000', '1798720096069', '30000000', '2026-12-31 12:28:46.071699'),
('retried', '1', 'retried', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19568 3526360000000', '1798720095850', '30000000', '2026-12-31 12:28:45.851418'),
('scheduled', '1', 'scheduled', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19508 3526110000000', '1798720095634', '30000000', '2026-12-31 12:28:45.635317'),
('Été: a/b', '1', 'Été: a/b', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 19376 3525520000000', '1798720094999', '30000000', '2026-12-31 12:28:45.000193');
CREATE TABLE `runlock_note` (
  `lock_key` varbinary(192) NOT NULL,
  `kind` varchar(16) NOT NULL,
  `name` varchar(1024) NOT NULL,
  `version` bigint(20) NOT NULL,
  `body` mediumblob NOT NULL,
  PRIMARY KEY (`lock_key`,`kind`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `runlock_note` VALUES
('', 'pause', '', '4556281549951818785', '{"format":1,"pauses":[{"until":"2126-12-07T12:28:19.333242216Z","host":"drained","by":"root@db1","since":"2026-12-31T12:28:19.333242216Z"}]}\n'),
('daily', 'history', 'daily', '3242076845435199145', '{"format":1,"first":"2026-12-31T12:28:14.880158961Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:14.95019972Z","counted":[{"slot":1,"runs":["87280832f2cc52e8"]}],"attempts":[{"run":"87280832f2cc52e8","slot":1,"host":"db1","user":"root","pid":19356,"program":"true","started":"2026-12-31T12:28:14.880158961Z","ended":"2026-12-31T12:28:14.95019972Z","window":"2026-12-31T12:28:14.828553Z"}]}\n{"run":"87280832f2cc52e8","slot":1,"host":"db1","user":"root","pid":19356,"program":"true","started":"2026-12-31T12:28:14.880158961Z","ended":"2026-12-31T12:28:14.95019972Z"}\n'),
('held', 'queue', 'held', '4331098614755453624', '{"format":1,"places":[{"run":"0e02f2fc8d44de8a","host":"db1","user":"root","pid":20440,"label":"ci/42","since":"2026-12-31T12:28:18.800946116Z","tenant":"e1d91b0c0b7adf3c9258ac7e5ac5e7bc 20440 3529330000000","slots":1,"renewed":"2026-12-31T12:28:18.837095747Z","term_ns":31536000000000000}]}\n'),
('ls-d249fd173b220f0b', 'history', 'ls-d249fd173b220f0b', '1193302654010609587', '{"format":1,"first":"2026-12-31T12:28:15.086186268Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:15.103789229Z","counted":[{"slot":1,"runs":["009a2ff805eafdfe"]}]}\n{"run":"009a2ff805eafdfe","slot":1,"host":"db1","user":"root","pid":19394,"program":"ls","started":"2026-12-31T12:28:15.086186268Z","ended":"2026-12-31T12:28:15.103789229Z"}\n'),
('nightly', 'history', 'nightly', '1923777865210008328', '{"format":1,"first":"2026-12-31T12:28:15.178588893Z","runs":4,"failures_in_a_row":2,"failures":2,"last_success":"2026-12-31T12:28:15.275221139Z","last_failure":"2026-12-31T12:28:15.556522342Z","expect_every_ns":2592000000000000000,"alert_after_ns":7200000000000,"counted":[{"slot":1,"runs":["f41001ea39c3722c","7e4aa354fb840d85","83726d768f07f1cb","e007af88204344bf"],"exit":3}]}\n{"run":"f41001ea39c3722c","slot":1,"host":"db1","user":"root","pid":19481,"program":"/bin/sh","started":"2026-12-31T12:28:15.537915734Z","ended":"2026-12-31T12:28:15.556522342Z","exit":3}\n{"run":"7e4aa354fb840d85","slot":1,"host":"db1","user":"root","pid":19447,"program":"sleep","started":"2026-12-31T12:28:15.342683286Z","ended":"2026-12-31T12:28:15.47923995Z","exit":124,"reason":"max-time"}\n{"run":"83726d768f07f1cb","slot":1,"host":"db1","user":"root","pid":19430,"program":"true","started":"2026-12-31T12:28:15.26591795Z","ended":"2026-12-31T12:28:15.275221139Z"}\n{"run":"e007af88204344bf","slot":1,"host":"db1","user":"root","pid":19411,"program":"true","started":"2026-12-31T12:28:15.178588893Z","ended":"2026-12-31T12:28:15.192822906Z"}\n'),
('paused', 'history', 'paused', '2853130039579795775', '{"format":1,"first":"2026-12-31T12:28:18.979067692Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:19.00712476Z","counted":[{"slot":1,"runs":["321b70c134e7ba75"]}]}\n{"run":"321b70c134e7ba75","slot":1,"host":"db1","user":"root","pid":20495,"program":"true","started":"2026-12-31T12:28:18.979067692Z","ended":"2026-12-31T12:28:19.00712476Z"}\n'),
('paused', 'pause', 'paused', '3340473210026424602', '{"format":1,"pauses":[{"until":"2126-12-07T12:28:19.279065017Z","by":"root@db1","reason":"new disk","since":"2026-12-31T12:28:19.279065017Z"}],"ended":[{"since":"2026-12-31T12:28:19.105397279Z","until":"2026-12-31T12:28:19.179026826Z"}]}\n'),
('replaced', 'history', 'replaced', '4539229013029945702', '{"format":1,"first":"2026-12-31T12:28:16.076856601Z","runs":3,"failures_in_a_row":0,"failures":1,"last_success":"2026-12-31T12:28:18.578421899Z","last_failure":"2026-12-31T12:28:18.445656878Z","counted":[{"slot":2,"runs":["dbf9c7e5da7fa786"]},{"slot":1,"runs":["95be9bdfe60c6457","3dffd06aeb8cf1f5"]}]}\n{"run":"95be9bdfe60c6457","slot":1,"host":"db1","user":"root","pid":19679,"program":"true","started":"2026-12-31T12:28:18.554470015Z","ended":"2026-12-31T12:28:18.578421899Z"}\n{"run":"3dffd06aeb8cf1f5","slot":1,"host":"db1","user":"root","pid":19585,"program":"sh","started":"2026-12-31T12:28:15.925398541Z","ended":"2026-12-31T12:28:18.445656878Z","exit":123,"reason":"replace"}\n{"run":"dbf9c7e5da7fa786","slot":2,"host":"db1","user":"root","pid":19643,"program":"true","started":"2026-12-31T12:28:16.076856601Z","ended":"2026-12-31T12:28:16.10380205Z"}\n'),
('replaced', 'skips', 'replaced', '2776356829739229257', '1 1\n'),
('retried', 'history', 'retried', '3711546957000575217', '{"format":1,"first":"2026-12-31T12:28:15.770353567Z","runs":2,"failures_in_a_row":2,"failures":2,"last_failure":"2026-12-31T12:28:15.87195216Z","counted":[{"slot":1,"runs":["74684c53b357988d","110d48a385a64025"],"exit":1}],"attempts":[{"run":"110d48a385a64025","slot":1,"host":"db1","user":"root","pid":19551,"program":"false","started":"2026-12-31T12:28:15.770353567Z","ended":"2026-12-31T12:28:15.788550149Z","exit":1,"window":"2026-12-31T12:28:15.733982Z"},{"run":"74684c53b357988d","slot":1,"host":"db1","user":"root","pid":19568,"program":"false","started":"2026-12-31T12:28:15.85409037Z","ended":"2026-12-31T12:28:15.87195216Z","exit":1,"window":"2026-12-31T12:28:15.830929Z"}]}\n{"run":"74684c53b357988d","slot":1,"host":"db1","user":"root","pid":19568,"program":"false","started":"2026-12-31T12:28:15.85409037Z","ended":"2026-12-31T12:28:15.87195216Z","exit":1}\n{"run":"110d48a385a64025","slot":1,"host":"db1","user":"root","pid":19551,"program":"false","started":"2026-12-31T12:28:15.770353567Z","ended":"2026-12-31T12:28:15.788550149Z","exit":1}\n'),
('scheduled', 'history', 'scheduled', '3866325076480768968', '{"format":1,"first":"2026-12-31T12:28:15.644539673Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:15.684207235Z","counted":[{"slot":1,"runs":["9749807939dd04e7"]}]}\n{"run":"9749807939dd04e7","slot":1,"host":"db1","user":"root","pid":19508,"program":"true","started":"2026-12-31T12:28:15.644539673Z","ended":"2026-12-31T12:28:15.684207235Z","label":"ci/41"}\n'),
('scheduled', 'labels', 'scheduled', '30245358754835226', '{"format":1,"runs":[{"slot":1,"run":"9749807939dd04e7","label":"ci/41"}]}\n'),
('scheduled', 'schedule', 'scheduled', '1760114684376818086', '{"format":1,"at":"0 3 * * *","zone":"UTC","within_ns":3153600000000000000}\n'),
('Été: a/b', 'history', 'Été: a/b', '3215044780114259681', '{"format":1,"first":"2026-12-31T12:28:15.006701899Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:15.018525673Z","counted":[{"slot":1,"runs":["6f4d6244daaa2192"]}]}\n{"run":"6f4d6244daaa2192","slot":1,"host":"db1","user":"root","pid":19376,"program":"true","started":"2026-12-31T12:28:15.006701899Z","ended":"2026-12-31T12:28:15.018525673Z"}\n');
CREATE TABLE `runlock_state` (
  `lock_key` varbinary(192) NOT NULL,
  `slot` smallint(5) unsigned NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `name` varchar(1024) NOT NULL,
  `run` char(16) NOT NULL,
  `host` varchar(255) NOT NULL,
  `user` varchar(255) NOT NULL,
  `pid` int(10) unsigned NOT NULL,
  `program` varchar(255) NOT NULL,
  `started` datetime(6) NOT NULL,
  `ended` datetime(6) DEFAULT NULL,
  `exit_status` smallint(6) DEFAULT NULL,
  `window_used` datetime(6) DEFAULT NULL,
  `stop_run` char(16) DEFAULT NULL,
  `stop_reason` varchar(16) DEFAULT NULL,
  PRIMARY KEY (`lock_key`,`slot`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `runlock_state` VALUES
('crashed', '1', '1', 'crashed', 'cb8d3c382a6055a1', 'db1', 'root', '20342', 'sh', '2026-12-31 12:28:18.662634', NULL, NULL, NULL, NULL, NULL),
('daily', '1', '1', 'daily', '87280832f2cc52e8', 'db1', 'root', '19356', 'true', '2026-12-31 12:28:14.880158', '2026-12-31 12:28:14.950199', '0', '2026-12-31 12:28:14.828553', NULL, NULL),
('held', '1', '1', 'held', '486d3b6a97c411f1', 'db1', 'root', '20398', 'sh', '2026-12-31 12:28:18.747767', NULL, NULL, NULL, NULL, NULL),
('ls-d249fd173b220f0b', '1', '1', 'ls-d249fd173b220f0b', '009a2ff805eafdfe', 'db1', 'root', '19394', 'ls', '2026-12-31 12:28:15.086186', '2026-12-31 12:28:15.103789', '0', NULL, NULL, NULL),
('nightly', '1', '1', 'nightly', 'f41001ea39c3722c', 'db1', 'root', '19481', '/bin/sh', '2026-12-31 12:28:15.537915', '2026-12-31 12:28:15.556522', '3', NULL, NULL, NULL),
('paused', '1', '1', 'paused', '321b70c134e7ba75', 'db1', 'root', '20495', 'true', '2026-12-31 12:28:18.979067', '2026-12-31 12:28:19.007124', '0', NULL, NULL, NULL),
('replaced', '0', '1', '', '95be9bdfe60c6457', '', '', '0', '', '2026-12-31 12:28:16.151488', NULL, NULL, NULL, NULL, NULL),
('replaced', '1', '1', 'replaced', '95be9bdfe60c6457', 'db1', 'root', '19679', 'true', '2026-12-31 12:28:18.554470', '2026-12-31 12:28:18.578421', '0', NULL, '3dffd06aeb8cf1f5', 'replace'),
('replaced', '2', '1', 'replaced', 'dbf9c7e5da7fa786', 'db1', 'root', '19643', 'true', '2026-12-31 12:28:16.076856', '2026-12-31 12:28:16.103802', '0', NULL, NULL, NULL),
('retried', '1', '1', 'retried', '74684c53b357988d', 'db1', 'root', '19568', 'false', '2026-12-31 12:28:15.854090', '2026-12-31 12:28:15.871952', '1', '2026-12-31 12:28:15.830929', NULL, NULL),
('scheduled', '1', '1', 'scheduled', '9749807939dd04e7', 'db1', 'root', '19508', 'true', '2026-12-31 12:28:15.644539', '2026-12-31 12:28:15.684207', '0', NULL, NULL, NULL),
('Été: a/b', '1', '1', 'Été: a/b', '6f4d6244daaa2192', 'db1', 'root', '19376', 'true', '2026-12-31 12:28:15.006701', '2026-12-31 12:28:15.018525', '0', NULL, NULL, NULL);
