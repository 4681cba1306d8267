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
('crashed', '1', '1', 'crashed', '629ec09391e7f979', 'db1', 'root', '22957', 'sh', '2026-12-31 12:28:33.087617', NULL, NULL, NULL, NULL, NULL),
('daily', '1', '1', 'daily', '5ce7c46d09431314', 'db1', 'root', '21971', 'true', '2026-12-31 12:28:27.559921', '2026-12-31 12:28:27.586016', '0', '2026-12-31 12:28:27.559921', NULL, NULL),
('held', '1', '1', 'held', '8ab4a23b41c50e61', 'db1', 'root', '22980', 'sh', '2026-12-31 12:28:33.175654', NULL, NULL, NULL, NULL, NULL),
('ls-d249fd173b220f0b', '1', '1', 'ls-d249fd173b220f0b', '4ea29d10f5a5685e', 'db1', 'root', '22032', 'ls', '2026-12-31 12:28:27.649648', '2026-12-31 12:28:27.658314', '0', NULL, NULL, NULL),
('nightly', '1', '1', 'nightly', 'cdf0cce8f1aa3718', 'db1', 'root', '22070', '/bin/sh', '2026-12-31 12:28:27.863686', '2026-12-31 12:28:27.879801', '3', NULL, NULL, NULL),
('replaced', '1', '1', 'replaced', '3eb44d3d92146180', 'db1', 'root', '22119', 'true', '2026-12-31 12:28:33.009311', '2026-12-31 12:28:33.023348', '0', NULL, 'f05b0f9ec021f394', 'replace'),
('replaced', '2', '1', 'replaced', '64a7039464e50bd2', 'db1', 'root', '22109', 'true', '2026-12-31 12:28:28.029495', '2026-12-31 12:28:28.045155', '0', NULL, NULL, NULL),
('Été: a/b', '1', '1', 'Été: a/b', 'd5ef21c8414609c0', 'db1', 'root', '22007', 'true', '2026-12-31 12:28:27.622143', '2026-12-31 12:28:27.630940', '0', NULL, NULL, NULL);
