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
('crashed', '1', 'crashed', '48ea6bf073e407cc', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22290 3540650000000', '1798720110162', '3000000', '2026-12-31 12:28:33.178822'),
('daily', '1', 'daily', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21567 3536760000000', '1798720106258', '30000000', '2026-12-31 12:28:56.280169'),
('held', '1', 'held', 'f204db9938f7fd9c', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22323 3540780000000', '1798720110285', '3000000', '2026-12-31 12:28:33.288758'),
('ls-d249fd173b220f0b', '1', 'ls-d249fd173b220f0b', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21639 3537020000000', '1798720106533', '30000000', '2026-12-31 12:28:56.553425'),
('nightly', '1', 'nightly', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21806 3537640000000', '1798720107154', '30000000', '2026-12-31 12:28:57.156841'),
('paused', '1', 'paused', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22349 3540900000000', '1798720110405', '30000000', '2026-12-31 12:29:00.409285'),
('replaced', '1', 'replaced', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 22005 3538140000000', '1798720110052', '30000000', '2026-12-31 12:29:00.054222'),
('replaced', '2', 'replaced', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21974 3538090000000', '1798720107569', '30000000', '2026-12-31 12:28:57.572001'),
('retried', '1', 'retried', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21880 3537850000000', '1798720107338', '30000000', '2026-12-31 12:28:57.340966'),
('Été: a/b', '1', 'Été: a/b', '', 'e1d91b0c0b7adf3c9258ac7e5ac5e7bc 21602 3536920000000', '1798720106430', '30000000', '2026-12-31 12:28:56.440360');
CREATE TABLE `runlock_note` (
  `lock_key` varbinary(192) NOT NULL,
  `kind` varchar(16) NOT NULL,
  `name` varchar(1024) NOT NULL,
  `version` bigint(20) NOT NULL,
  `body` mediumblob NOT NULL,
  PRIMARY KEY (`lock_key`,`kind`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `runlock_note` VALUES
('', 'pause', '', '2085538599575955647', '{"format":1,"pauses":[{"until":"2126-12-07T12:28:30.629131824Z","host":"drained","by":"root@db1"}]}\n'),
('daily', 'history', 'daily', '4324788846389309344', '{"format":1,"first":"2026-12-31T12:28:26.28562653Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:26.366355667Z","counted":[{"slot":1,"runs":["480beaa752ad35b6"]}],"attempts":[{"run":"480beaa752ad35b6","slot":1,"host":"db1","user":"root","pid":21567,"program":"true","started":"2026-12-31T12:28:26.28562653Z","ended":"2026-12-31T12:28:26.366355667Z","window":"2026-12-31T12:28:26.243906Z"}]}\n{"run":"480beaa752ad35b6","slot":1,"host":"db1","user":"root","pid":21567,"program":"true","started":"2026-12-31T12:28:26.28562653Z","ended":"2026-12-31T12:28:26.366355667Z"}\n'),
('ls-d249fd173b220f0b', 'history', 'ls-d249fd173b220f0b', '2555431511237447978', '{"format":1,"first":"2026-12-31T12:28:26.55888109Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:26.622080967Z","counted":[{"slot":1,"runs":["a09e7aa2a2a01bb7"]}]}\n{"run":"a09e7aa2a2a01bb7","slot":1,"host":"db1","user":"root","pid":21639,"program":"ls","started":"2026-12-31T12:28:26.55888109Z","ended":"2026-12-31T12:28:26.622080967Z"}\n'),
('nightly', 'history', 'nightly', '3764924697850081676', '{"format":1,"first":"2026-12-31T12:28:26.7134966Z","runs":4,"failures_in_a_row":2,"last_success":"2026-12-31T12:28:26.855024028Z","last_failure":"2026-12-31T12:28:27.187395925Z","expect_every_ns":2592000000000000000,"alert_after_ns":7200000000000,"counted":[{"slot":1,"runs":["6bacccddb72499fc","d78fbb401bc87a32","907a5ba9d2e035c9","61e6c4d8f72e11a1"],"exit":3}]}\n{"run":"6bacccddb72499fc","slot":1,"host":"db1","user":"root","pid":21806,"program":"/bin/sh","started":"2026-12-31T12:28:27.163823259Z","ended":"2026-12-31T12:28:27.187395925Z","exit":3}\n{"run":"d78fbb401bc87a32","slot":1,"host":"db1","user":"root","pid":21737,"program":"sleep","started":"2026-12-31T12:28:26.917395521Z","ended":"2026-12-31T12:28:27.063647682Z","exit":124,"reason":"max-time"}\n{"run":"907a5ba9d2e035c9","slot":1,"host":"db1","user":"root","pid":21698,"program":"true","started":"2026-12-31T12:28:26.839984536Z","ended":"2026-12-31T12:28:26.855024028Z"}\n{"run":"61e6c4d8f72e11a1","slot":1,"host":"db1","user":"root","pid":21676,"program":"true","started":"2026-12-31T12:28:26.7134966Z","ended":"2026-12-31T12:28:26.753744613Z"}\n'),
('paused', 'history', 'paused', '3992307975329210129', '{"format":1,"first":"2026-12-31T12:28:30.410325034Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:30.435631072Z","counted":[{"slot":1,"runs":["05d9e37a105f40f4"]}]}\n{"run":"05d9e37a105f40f4","slot":1,"host":"db1","user":"root","pid":22349,"program":"true","started":"2026-12-31T12:28:30.410325034Z","ended":"2026-12-31T12:28:30.435631072Z"}\n'),
('paused', 'pause', 'paused', '2977495557333860859', '{"format":1,"pauses":[{"until":"2126-12-07T12:28:30.596806537Z","by":"root@db1","reason":"new disk"}]}\n'),
('replaced', 'history', 'replaced', '4098805708328382552', '{"format":1,"first":"2026-12-31T12:28:27.572971739Z","runs":3,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:30.083285484Z","last_failure":"2026-12-31T12:28:29.940429Z","counted":[{"slot":2,"runs":["749b79af5f061bab"]},{"slot":1,"runs":["28c942be7552b5b0","1c5d16755d1fa543"]}]}\n{"run":"28c942be7552b5b0","slot":1,"host":"db1","user":"root","pid":22005,"program":"true","started":"2026-12-31T12:28:30.059787651Z","ended":"2026-12-31T12:28:30.083285484Z"}\n{"run":"1c5d16755d1fa543","slot":1,"host":"db1","user":"root","pid":21906,"program":"sh","started":"2026-12-31T12:28:27.426415971Z","ended":"2026-12-31T12:28:29.940429Z","exit":123,"reason":"replace"}\n{"run":"749b79af5f061bab","slot":2,"host":"db1","user":"root","pid":21974,"program":"true","started":"2026-12-31T12:28:27.572971739Z","ended":"2026-12-31T12:28:27.585757838Z"}\n'),
('replaced', 'skips', 'replaced', '393587153634888537', '1 1\n'),
('retried', 'history', 'retried', '4265595963836880285', '{"format":1,"first":"2026-12-31T12:28:27.278115183Z","runs":2,"failures_in_a_row":2,"last_failure":"2026-12-31T12:28:27.388512558Z","counted":[{"slot":1,"runs":["d0c4ab0e5a13b84d","e65dd0e841ea8894"],"exit":1}],"attempts":[{"run":"e65dd0e841ea8894","slot":1,"host":"db1","user":"root","pid":21844,"program":"false","started":"2026-12-31T12:28:27.278115183Z","ended":"2026-12-31T12:28:27.282329951Z","exit":1,"window":"2026-12-31T12:28:27.241585Z"},{"run":"d0c4ab0e5a13b84d","slot":1,"host":"db1","user":"root","pid":21880,"program":"false","started":"2026-12-31T12:28:27.348530353Z","ended":"2026-12-31T12:28:27.388512558Z","exit":1,"window":"2026-12-31T12:28:27.325136Z"}]}\n{"run":"d0c4ab0e5a13b84d","slot":1,"host":"db1","user":"root","pid":21880,"program":"false","started":"2026-12-31T12:28:27.348530353Z","ended":"2026-12-31T12:28:27.388512558Z","exit":1}\n{"run":"e65dd0e841ea8894","slot":1,"host":"db1","user":"root","pid":21844,"program":"false","started":"2026-12-31T12:28:27.278115183Z","ended":"2026-12-31T12:28:27.282329951Z","exit":1}\n'),
('Été: a/b', 'history', 'Été: a/b', '873392975501240636', '{"format":1,"first":"2026-12-31T12:28:26.442464106Z","runs":1,"failures_in_a_row":0,"last_success":"2026-12-31T12:28:26.459919165Z","counted":[{"slot":1,"runs":["22f56d51e95cf086"]}]}\n{"run":"22f56d51e95cf086","slot":1,"host":"db1","user":"root","pid":21602,"program":"true","started":"2026-12-31T12:28:26.442464106Z","ended":"2026-12-31T12:28:26.459919165Z"}\n');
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
('crashed', '1', '1', 'crashed', '48ea6bf073e407cc', 'db1', 'root', '22290', 'sh', '2026-12-31 12:28:30.185822', NULL, NULL, NULL, NULL, NULL),
('daily', '1', '1', 'daily', '480beaa752ad35b6', 'db1', 'root', '21567', 'true', '2026-12-31 12:28:26.285626', '2026-12-31 12:28:26.366355', '0', '2026-12-31 12:28:26.243906', NULL, NULL),
('held', '1', '1', 'held', 'f204db9938f7fd9c', 'db1', 'root', '22323', 'sh', '2026-12-31 12:28:30.289644', NULL, NULL, NULL, NULL, NULL),
('ls-d249fd173b220f0b', '1', '1', 'ls-d249fd173b220f0b', 'a09e7aa2a2a01bb7', 'db1', 'root', '21639', 'ls', '2026-12-31 12:28:26.558881', '2026-12-31 12:28:26.622080', '0', NULL, NULL, NULL),
('nightly', '1', '1', 'nightly', '6bacccddb72499fc', 'db1', 'root', '21806', '/bin/sh', '2026-12-31 12:28:27.163823', '2026-12-31 12:28:27.187395', '3', NULL, NULL, NULL),
('paused', '1', '1', 'paused', '05d9e37a105f40f4', 'db1', 'root', '22349', 'true', '2026-12-31 12:28:30.410325', '2026-12-31 12:28:30.435631', '0', NULL, NULL, NULL),
('replaced', '0', '1', '', '28c942be7552b5b0', '', '', '0', '', '2026-12-31 12:28:27.608523', NULL, NULL, NULL, NULL, NULL),
('replaced', '1', '1', 'replaced', '28c942be7552b5b0', 'db1', 'root', '22005', 'true', '2026-12-31 12:28:30.059787', '2026-12-31 12:28:30.083285', '0', NULL, '1c5d16755d1fa543', 'replace'),
('replaced', '2', '1', 'replaced', '749b79af5f061bab', 'db1', 'root', '21974', 'true', '2026-12-31 12:28:27.572971', '2026-12-31 12:28:27.585757', '0', NULL, NULL, NULL),
('retried', '1', '1', 'retried', 'd0c4ab0e5a13b84d', 'db1', 'root', '21880', 'false', '2026-12-31 12:28:27.348530', '2026-12-31 12:28:27.388512', '1', '2026-12-31 12:28:27.325136', NULL, NULL),
('Été: a/b', '1', '1', 'Été: a/b', '22f56d51e95cf086', 'db1', 'root', '21602', 'true', '2026-12-31 12:28:26.442464', '2026-12-31 12:28:26.459919', '0', NULL, NULL, NULL);
