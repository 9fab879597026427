BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE api_keys (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	author TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	rate_per_minute INTEGER, 
	max_queued INTEGER, 
	spent_until DOUBLE NOT NULL, 
	CONSTRAINT pk_api_keys PRIMARY KEY (id), 
	CONSTRAINT uq_api_keys_digest UNIQUE (digest)
);
INSERT INTO "api_keys" VALUES('bad281ff','d048c1e0fec4ba5debca058ceb51a8e419d06843ef490dc1871d412c299271ab','ada','2026-12-25 19:18:52.510261',NULL,NULL,NULL,1.79822634084398984906e+09);
INSERT INTO "api_keys" VALUES('bf107e15','4b6dd770ebfe44be03ff8b7ba977c5e5b1b55b3d8a0a76080c10dd665c6f9326','revoked','2026-12-25 19:18:55.148309','2026-12-25 19:18:59.872139',NULL,NULL,0.0);
INSERT INTO "api_keys" VALUES('7d023548','a73eeb120e7df89ee5259bd0c97b2272138aa0741de7a7ecdca29e7252449a42','limited','2026-12-25 19:18:57.511662',NULL,NULL,1,0.0);
CREATE TABLE batches (
	id TEXT NOT NULL, 
	name TEXT, 
	author TEXT NOT NULL, 
	model TEXT, 
	key_id TEXT, 
	private BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	total INTEGER NOT NULL, 
	done INTEGER NOT NULL, 
	cancelled BOOLEAN NOT NULL, 
	CONSTRAINT pk_batches PRIMARY KEY (id), 
	CONSTRAINT fk_batches_key_id FOREIGN KEY(key_id) REFERENCES api_keys (id)
);
INSERT INTO "batches" VALUES('076a31ef190b529a','first','ada','m','bad281ff',0,'2026-12-25 19:19:00.686150',4,4,0);
CREATE TABLE board_entries (
	seq INTEGER NOT NULL, 
	submission_id TEXT NOT NULL, 
	submitted_at DATETIME NOT NULL, 
	league_id INTEGER NOT NULL, 
	problem INTEGER NOT NULL, 
	author TEXT NOT NULL, 
	model TEXT, 
	ranked BOOLEAN NOT NULL, 
	unranked_reason TEXT, 
	runtime_ms DOUBLE NOT NULL, 
	p10_ms DOUBLE NOT NULL, 
	p90_ms DOUBLE NOT NULL, 
	baseline_ms DOUBLE NOT NULL, 
	tflops DOUBLE, 
	gbps DOUBLE, 
	is_best BOOLEAN NOT NULL, 
	is_record BOOLEAN NOT NULL, 
	CONSTRAINT pk_board_entries PRIMARY KEY (seq), 
	CONSTRAINT fk_board_entries_seq FOREIGN KEY(seq) REFERENCES submissions (seq), 
	CONSTRAINT fk_board_entries_league_id FOREIGN KEY(league_id) REFERENCES board_leagues (id)
);
INSERT INTO "board_entries" VALUES(1,'f33e759678fb66eb','2026-12-25 19:19:00.449819',1,2,'anonymous',NULL,1,NULL,4.91680906252867089278e+00,2.05402021252183430988e+00,7.61640686252320620042e+00,9.85471062513454398867e-01,6.82443258895704552707e-03,1.86605578604294219946e-01,1,1);
INSERT INTO "board_entries" VALUES(4,'851c5d2e3386dd8e','2026-12-25 19:19:00.688474',1,2,'ada','m',0,'A library did the product (torch.mm); no kernel of the script''s own ran.',7.53638562507319420546e-01,7.00287812496469541656e-01,1.17974388750354841626e+00,9.85471062513454398867e-01,4.45232418685769099075e-02,1.2174323948438998677e+00,1,0);
CREATE TABLE board_leagues (
	id INTEGER NOT NULL, 
	hardware TEXT NOT NULL, 
	size TEXT NOT NULL, 
	precision TEXT NOT NULL, 
	rules_version INTEGER NOT NULL, 
	device TEXT, 
	CONSTRAINT pk_board_leagues PRIMARY KEY (id), 
	CONSTRAINT uq_board_leagues_hardware_size_precision_rules_version UNIQUE (hardware, size, precision, rules_version)
);
INSERT INTO "board_leagues" VALUES(1,'AMD EPYC','small','fp32',1,'cpu');
CREATE TABLE board_standings (
	league_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	solved INTEGER NOT NULL, 
	geomean_speedup DOUBLE NOT NULL, 
	speedups JSON NOT NULL, 
	CONSTRAINT pk_board_standings PRIMARY KEY (league_id, kind, name), 
	CONSTRAINT fk_board_standings_league_id FOREIGN KEY(league_id) REFERENCES board_leagues (id)
);
INSERT INTO "board_standings" VALUES(1,'author','anonymous',1,2.00428987577287665011e-01,'{"2": 0.20042898757728767}');
CREATE TABLE bundles (
	submission_seq INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_bundles PRIMARY KEY (submission_seq), 
	CONSTRAINT fk_bundles_submission_seq FOREIGN KEY(submission_seq) REFERENCES jobs (submission_seq) ON DELETE CASCADE
);
INSERT INTO "bundles" VALUES(8,X'504B0304140000000800809A995DA74B0E4128030000950600000B00000062756E646C652E6A736F6EA555516FDB3610FE2B07EEC10E9209966367B18B626BB13E14D8F6B4B7C81318F26411A54881A49A049EFBDB7B47C94E3A647D295F64DE1D791FBFFBEE7C108D0F9D4C620BE51588FBC1698BB43988A882E9D92E9AE03B483EA8B61892B1B1507D5FE36342178D7760BADE8704D64B5D1B678DC3CA552E85A76DE580D60BC7DCC90EDF56E23EF84FE82A71057C55F4435018C96E5C8230B8F9051C20601A8283CEC468DCFE0D1C39BC199C4A9434BEBDAB044556627751397C54D827F8903FE49D12F732C6CA4DF0327E809F80C1554E5972C29F5EA3FD0B1FE6E3EB9C2BC83258BC986ED0D800F1F320839E47B4CD15BCBB82F7272F3F6E42F90E7E83F795238442124FCCDAA658F0D621EA58EFFB816C8DB411C976E62E92F18EA8EE51D1AF83607AF8ECC80F1F7FC10FC77E9F21B1E3138396274AF908DBE293B2FFB59DA9E4A03B2693F3F167C747086390B56AACDC67942F6C9CE03587D5AF441BA27AD058F732B5E78B1E4C6A6B064AB9DD602DE5CB26C6F96C32B1EE9F52EB5DDDE5AA9027858109CCC1E4634DD618820F752B49B92494E720E76BAABD35CAA4BA45A93170FE530DB84CB53591153E41780EBADB1D298B718D27EF6B65E1D7904B34922EA0D080327AC796BF5B848C08B4C708CE27D0D8A3D340AD9201CF224C998A5C61A95AD474F4842CA2F24E33D6B2582F568B7579B3D8F02A376B4AF50983433B52C9281B69EC10C69EFD8C411B959B56F9AE37164776384F8731CA7D96D71FD4A3B0DAC26C6AAE193CC813546A8C801A0C816D4D84A87C8F6F401B0D4F7E800EA58399A18E6C66BF66F8DAC8BDF3311995211D040F00C2BEFA36E50FA612C7DDF1C8120CD84B930B99853D6EEB960607E59CEA683DAB4074D2381E555BF8E8CE8383C09F66CC8C9AFC1CB3DC2E17DBB1703FCCCB38F696F02FB1F8BD7996A72350D82BEB9F2F798D57FD4F4C2EC3387492F756B5F4607AF8418C5DC31C5C176559FCC2E5CFD263D3B228574579A986F23A0F28F5F8C866757909F3DFF1DE5081CB65B12C163F97AB4B8DF7E572282F26135FE43E2B1E56A2BC2E16C5EDAD600DC644CAAA9F857BA03F126359D4EBE2F666B9596F6EAE6FB3866FBE95ECA9F9A54BB907787F3C7E05504B01021403140000000800809A995DA74B0E4128030000950600000B000000000000000000000080010000000062756E646C652E6A736F6E504B0506000000000100010039000000510300000000');
CREATE TABLE jobs (
	submission_seq INTEGER NOT NULL, 
	key_id TEXT, 
	lane TEXT NOT NULL, 
	turn INTEGER NOT NULL, 
	wants TEXT NOT NULL, 
	stage TEXT NOT NULL, 
	target TEXT, 
	attempts INTEGER NOT NULL, 
	not_before DOUBLE NOT NULL, 
	lease TEXT, 
	lease_until DOUBLE, 
	worker_id TEXT, 
	queued_at DOUBLE NOT NULL, 
	build_seconds DOUBLE, 
	run_seconds DOUBLE, 
	CONSTRAINT pk_jobs PRIMARY KEY (submission_seq), 
	CONSTRAINT fk_jobs_submission_seq FOREIGN KEY(submission_seq) REFERENCES submissions (seq)
);
INSERT INTO "jobs" VALUES(8,NULL,'singles None any',0,'any','run','run.amd-epyc 9.0 torch 2.14.1+cu130, Python 3.11, x86_64, rules 1',0,0.0,NULL,NULL,NULL,1.79822639553011083598e+09,NULL,NULL);
INSERT INTO "jobs" VALUES(9,NULL,'singles None any',1,'any','build',NULL,0,0.0,NULL,NULL,NULL,1.79822640186983036996e+09,NULL,NULL);
CREATE TABLE receipts (
	token TEXT NOT NULL, 
	request_digest TEXT NOT NULL, 
	created_id TEXT NOT NULL, 
	CONSTRAINT pk_receipts PRIMARY KEY (token)
);
INSERT INTO "receipts" VALUES('47fa01dcb435184c1655b9a9d9856eb229bfd21056bd1b5f40999fc830b08dfd','c74707a9a195443df0f2334fb12092d5d6752a043e5839bd3ef04552c5491320','552c8af458bfe34c');
CREATE TABLE results (
	id INTEGER NOT NULL, 
	submission_seq INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	verdict TEXT NOT NULL, 
	queue_seconds DOUBLE, 
	build_seconds DOUBLE, 
	run_seconds DOUBLE, 
	data TEXT NOT NULL, 
	CONSTRAINT pk_results PRIMARY KEY (id), 
	CONSTRAINT fk_results_submission_seq FOREIGN KEY(submission_seq) REFERENCES submissions (seq)
);
INSERT INTO "results" VALUES(1,6,'2026-12-25 19:19:00.919354','invalid',2.01170574225898235454e-01,0.000496973000053913,NULL,'{"verdict":"invalid","message":"No script that defines ModelNew was found.","problem":2,"size":"small","device":null,"hardware":null,"precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is invalid.","source":null,"script":null,"timing":null,"baseline_timing":null,"accuracy":null,"mismatch":null,"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{},"logs":{},"toolchain":{},"conditions":null,"rules_version":1}');
INSERT INTO "results" VALUES(2,7,'2026-12-25 19:19:01.043982','compile_error',3.18926482386473253427e-01,1.38386200000013559474e-02,NULL,'{"verdict":"compile_error","message":"Line 6: SyntaxError: invalid syntax","problem":6,"size":"small","device":null,"hardware":null,"precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is compile_error.","source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @@ B\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":null,"diagnostics":[{"line":6,"message":"SyntaxError: invalid syntax"}],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO "results" VALUES(3,2,'2026-12-25 19:19:03.245389','correct',2.65156097485260033863e-01,1.17006490000903795589e-02,2.37529817600000114907e+00,'{"verdict":"correct","message":"Correct in fp32: 0.8042 ms against 0.9855 ms for torch, a speedup of 1.23. Of that, 0.02 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","implementation":"library","runtime_ms":0.8042374374852557,"baseline_ms":0.9854710625134544,"baseline_fp32_ms":0.9854710625134544,"speedup":1.2253484065537814,"speedup_vs_fp32":1.2253484065537814,"tflops":0.04172204679369351,"gbps":1.1408372170150571,"ranked":false,"unranked_reason":"A library did the product (torch.mm); no kernel of the script''s own ran.","source":null,"script":"import torch  # mine\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B\n","timing":{"samples_ms":[1.194286,0.637727,0.660668,2.107001,0.632473,0.881347,0.879777,0.612868,0.594772,0.605497,0.929557,0.882574,0.881199,0.728698,0.619578,1.353781,0.613169,1.398104,0.594514,0.903669],"calls_per_window":4,"median_ms":0.8042374374852557,"p10_ms":0.6044243125032267,"p90_ms":1.3582128875029298,"output_copy_ms":0.020387999995818973,"disturbed":false},"baseline_timing":{"samples_ms":[1.265453,0.943874,0.724783,2.112319,0.996909,1.318652,1.022136,0.920556,0.950412,0.914524,0.974033,1.036438,0.831529,1.036769],"calls_per_window":4,"median_ms":0.9854710625134544,"p10_ms":0.8564272875091206,"p90_ms":1.3026923875273155,"output_copy_ms":0.028252999982214533,"disturbed":false},"accuracy":{"rms_error":2.445878446032204e-07,"worst_error":1.9209142086546734e-06,"scatter":2.445815171028189e-07},"mismatch":null,"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0002,"setup":0.0526,"load":0.002,"calls":0.0914,"checks":0.2343,"run":0.581,"baseline":1.7559},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO "results" VALUES(4,4,'2026-12-25 19:19:03.902330','correct',2.59633674414362758398e+00,0.015904325000065,5.88024099999984173336e-01,'{"verdict":"correct","message":"Correct in fp32: 0.7536 ms against 0.9855 ms for torch, a speedup of 1.31. Of that, 0.029 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","implementation":"library","runtime_ms":0.7536385625073194,"baseline_ms":0.9854710625134544,"baseline_fp32_ms":0.9854710625134544,"speedup":1.307617618762553,"speedup_vs_fp32":1.307617618762553,"tflops":0.04452324186857691,"gbps":1.2174323948438999,"ranked":false,"unranked_reason":"A library did the product (torch.mm); no kernel of the script''s own ran.","source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B\n","timing":{"samples_ms":[0.637915,0.721477,1.043965,0.743331,0.728084,0.997996,0.701475,0.689605,0.75877,1.165715,1.306001,1.086893,0.748508,1.147474,0.723929,1.671767,1.092558,0.764445,0.748042,0.733014],"calls_per_window":4,"median_ms":0.7536385625073194,"p10_ms":0.7002878124964695,"p90_ms":1.1797438875035484,"output_copy_ms":0.029365000045800116,"disturbed":false},"baseline_timing":{"samples_ms":[1.265453,0.943874,0.724783,2.112319,0.996909,1.318652,1.022136,0.920556,0.950412,0.914524,0.974033,1.036438,0.831529,1.036769],"calls_per_window":4,"median_ms":0.9854710625134544,"p10_ms":0.8564272875091206,"p90_ms":1.3026923875273155,"output_copy_ms":0.028252999982214533,"disturbed":false},"accuracy":{"rms_error":2.445700883955926e-07,"worst_error":1.8156798392982368e-06,"scatter":2.4455089726758054e-07},"mismatch":null,"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003,"setup":0.024,"load":0.006,"calls":0.108,"checks":0.2548,"run":0.5706,"baseline":0.0004},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO "results" VALUES(5,3,'2026-12-25 19:19:04.158448','wrong_answer',3.37136910173092,2.36091870000336712109e-02,1.24893423000003167544e-01,'{"verdict":"wrong_answer","message":"Wrong on normal random inputs: output[64, 250] should be 0.0005882176 and is 1.000582. Wrong elements: 32,768 of 32,768 (100%). The rms error is 0.044 of the truth''s.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is wrong_answer.","source":null,"script":"import torch  # café →\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B + 1\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":{"trial":"normal","index":[64,250],"expected":0.0005882175787834676,"got":1.0005815029144287,"wrong_share":1.0,"heatmap":[[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0]]},"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003,"setup":0.0174,"load":0.0055,"run":0.1118,"baseline":0.0003},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO "results" VALUES(6,1,'2026-12-25 19:19:48.303420','correct',1.14989152891098456166e-01,4.69815789680000079914e+01,7.34743105000006835325e-01,'{"verdict":"correct","message":"Correct in fp32: 4.917 ms against 0.9855 ms for torch, a speedup of 0.2. Of that, 0.069 ms went into copying the output to the judge.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","implementation":"custom","runtime_ms":4.916809062528671,"baseline_ms":0.9854710625134544,"baseline_fp32_ms":0.9854710625134544,"speedup":0.20042898757728767,"speedup_vs_fp32":0.20042898757728767,"tflops":0.0068244325889570455,"gbps":0.18660557860429422,"ranked":true,"unranked_reason":null,"source":null,"script":"\"\"\"Problem 2 in C++, for the CPU device: a tile of B stays in cache while every row of A passes over it.\"\"\"\n\nimport torch\nimport torch.nn as nn\nfrom torch.utils.cpp_extension import load_inline\n\nsource = r\"\"\"\n#include <torch/extension.h>\n#include <algorithm>\n\nconstexpr int64_t TILE_K = 32;\nconstexpr int64_t TILE_N = 256;\n\ntorch::Tensor matmul_tiled(torch::Tensor A, torch::Tensor B) {\n    TORCH_CHECK(A.dim() == 2 && B.dim() == 2 && A.size(1) == B.size(0), \"A and B do not multiply\");\n    A = A.contiguous();\n    B = B.contiguous();\n    const int64_t M = A.size(0), K = A.size(1), N = B.size(1);\n    auto C = torch::zeros({M, N}, A.options());\n    const float* a = A.data_ptr<float>();\n    const float* b = B.data_ptr<float>();\n    float* c = C.data_ptr<float>();\n\n    for (int64_t k0 = 0; k0 < K; k0 += TILE_K) {\n        const int64_t k1 = std::min(k0 + TILE_K, K);\n        for (int64_t n0 = 0; n0 < N; n0 += TILE_N) {\n            const int64_t n1 = std::min(n0 + TILE_N, N);\n            for (int64_t m = 0; m < M; ++m) {\n                for (int64_t k = k0; k < k1; ++k) {\n                    const float scale = a[m * K + k];\n                    for (int64_t n = n0; n < n1; ++n) c[m * N + n] += scale * b[k * N + n];\n                }\n            }\n        }\n    }\n    return C;\n}\n\"\"\"\n\nextension = load_inline(\n    name=\"cpu_tiled\",\n    cpp_sources=source,\n    functions=[\"matmul_tiled\"],\n    extra_cflags=[\"-O3\"],\n)\n\n\nclass ModelNew(nn.Module):\n    def forward(self, A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:\n        return extension.matmul_tiled(A, B)\n","timing":{"samples_ms":[2.060331,2.028777,2.46361,3.336788,6.864944,6.791551,8.909226,7.293202,4.916809],"calls_per_window":4,"median_ms":4.916809062528671,"p10_ms":2.0540202125218343,"p90_ms":7.616406862523206,"output_copy_ms":0.06872400001611823,"disturbed":false},"baseline_timing":{"samples_ms":[1.265453,0.943874,0.724783,2.112319,0.996909,1.318652,1.022136,0.920556,0.950412,0.914524,0.974033,1.036438,0.831529,1.036769],"calls_per_window":4,"median_ms":0.9854710625134544,"p10_ms":0.8564272875091206,"p90_ms":1.3026923875273155,"output_copy_ms":0.028252999982214533,"disturbed":false},"accuracy":{"rms_error":4.1323889043165425e-07,"worst_error":2.3727328259850677e-06,"scatter":4.131915823130177e-07},"mismatch":null,"diagnostics":[],"builds":[{"name":"cpu_tiled","path":"fast","reason":"The thin headers cover it.","cached":false,"seconds":46.943259194999996,"kernels":[]}],"repairs":[],"stage_seconds":{"build":46.9449,"setup":0.0544,"load":0.0072,"calls":0.2602,"checks":0.2267,"run":0.7273,"baseline":0.0003},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
INSERT INTO "results" VALUES(7,3,'2026-12-25 19:19:51.353661','wrong_answer',8.92001024833689371007e-01,1.87670349999962127185e-02,1.51981326000054650648e-01,'{"verdict":"wrong_answer","message":"Wrong on normal random inputs: output[25, 114] should be -0.001830836 and is 0.9981697. Wrong elements: 32,768 of 32,768 (100%). The rms error is 0.044 of the truth''s.","problem":2,"size":"small","device":"cpu","hardware":"AMD EPYC","precision":null,"implementation":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"tflops":null,"gbps":null,"ranked":false,"unranked_reason":"The verdict is wrong_answer.","source":null,"script":"import torch  # café →\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B + 1\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":{"trial":"normal","index":[25,114],"expected":-0.001830835650450613,"got":0.9981696605682373,"wrong_share":1.0,"heatmap":[[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0]]},"diagnostics":[],"builds":[],"repairs":[],"stage_seconds":{"build":0.0003,"setup":0.0197,"load":0.0021,"run":0.1463,"baseline":0.0005},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":1}');
CREATE TABLE sources (
	digest TEXT NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_sources PRIMARY KEY (digest)
);
INSERT INTO "sources" VALUES('10ea791d107eabde5a5f810801ce695c753fc1fd1451efc2114a77aabf423251',X'22222250726F626C656D203220696E20432B2B2C20666F722074686520435055206465766963653A20612074696C65206F66204220737461797320696E206361636865207768696C6520657665727920726F77206F66204120706173736573206F7665722069742E2222220A0A696D706F727420746F7263680A696D706F727420746F7263682E6E6E206173206E6E0A66726F6D20746F7263682E7574696C732E6370705F657874656E73696F6E20696D706F7274206C6F61645F696E6C696E650A0A736F75726365203D20722222220A23696E636C756465203C746F7263682F657874656E73696F6E2E683E0A23696E636C756465203C616C676F726974686D3E0A0A636F6E73746578707220696E7436345F742054494C455F4B203D2033323B0A636F6E73746578707220696E7436345F742054494C455F4E203D203235363B0A0A746F7263683A3A54656E736F72206D61746D756C5F74696C656428746F7263683A3A54656E736F7220412C20746F7263683A3A54656E736F72204229207B0A20202020544F5243485F434845434B28412E64696D2829203D3D203220262620422E64696D2829203D3D203220262620412E73697A65283129203D3D20422E73697A652830292C20224120616E64204220646F206E6F74206D756C7469706C7922293B0A2020202041203D20412E636F6E746967756F757328293B0A2020202042203D20422E636F6E746967756F757328293B0A20202020636F6E737420696E7436345F74204D203D20412E73697A652830292C204B203D20412E73697A652831292C204E203D20422E73697A652831293B0A202020206175746F2043203D20746F7263683A3A7A65726F73287B4D2C204E7D2C20412E6F7074696F6E732829293B0A20202020636F6E737420666C6F61742A2061203D20412E646174615F7074723C666C6F61743E28293B0A20202020636F6E737420666C6F61742A2062203D20422E646174615F7074723C666C6F61743E28293B0A20202020666C6F61742A2063203D20432E646174615F7074723C666C6F61743E28293B0A0A20202020666F722028696E7436345F74206B30203D20303B206B30203C204B3B206B30202B3D2054494C455F4B29207B0A2020202020202020636F6E737420696E7436345F74206B31203D207374643A3A6D696E286B30202B2054494C455F4B2C204B293B0A2020202020202020666F722028696E7436345F74206E30203D20303B206E30203C204E3B206E30202B3D2054494C455F4E29207B0A202020202020202020202020636F6E737420696E7436345F74206E31203D207374643A3A6D696E286E30202B2054494C455F4E2C204E293B0A202020202020202020202020666F722028696E7436345F74206D203D20303B206D203C204D3B202B2B6D29207B0A20202020202020202020202020202020666F722028696E7436345F74206B203D206B303B206B203C206B313B202B2B6B29207B0A2020202020202020202020202020202020202020636F6E737420666C6F6174207363616C65203D20615B6D202A204B202B206B5D3B0A2020202020202020202020202020202020202020666F722028696E7436345F74206E203D206E303B206E203C206E313B202B2B6E2920635B6D202A204E202B206E5D202B3D207363616C65202A20625B6B202A204E202B206E5D3B0A202020202020202020202020202020207D0A2020202020202020202020207D0A20202020202020207D0A202020207D0A2020202072657475726E20433B0A7D0A2222220A0A657874656E73696F6E203D206C6F61645F696E6C696E65280A202020206E616D653D226370755F74696C6564222C0A202020206370705F736F75726365733D736F757263652C0A2020202066756E6374696F6E733D5B226D61746D756C5F74696C6564225D2C0A2020202065787472615F63666C6167733D5B222D4F33225D2C0A290A0A0A636C617373204D6F64656C4E6577286E6E2E4D6F64756C65293A0A2020202064656620666F72776172642873656C662C20413A20746F7263682E54656E736F722C20423A20746F7263682E54656E736F7229202D3E20746F7263682E54656E736F723A0A202020202020202072657475726E20657874656E73696F6E2E6D61746D756C5F74696C656428412C2042290A');
INSERT INTO "sources" VALUES('2abb31443fdd8f0989f039042418559189e1302d7d470bc990d76a8d6322d9ac',X'696D706F727420746F726368202023206D696E650A0A0A636C617373204D6F64656C4E657728746F7263682E6E6E2E4D6F64756C65293A0A2020202064656620666F72776172642873656C662C20412C2042293A0A202020202020202072657475726E2041204020420A');
INSERT INTO "sources" VALUES('7672b9ffd7906cba83733e041f27718e7119db862a69fc2a9b078f5238854a89',X'696D706F727420746F72636820202320636166C3A920E286920A0A0A636C617373204D6F64656C4E657728746F7263682E6E6E2E4D6F64756C65293A0A2020202064656620666F72776172642873656C662C20412C2042293A0A202020202020202072657475726E204120402042202B20310A');
INSERT INTO "sources" VALUES('17b257daa62743b297c728b359e06743da8b07670f6f2fe1dd5331b77b5e8c96',X'696D706F727420746F726368202023200A0A0A636C617373204D6F64656C4E657728746F7263682E6E6E2E4D6F64756C65293A0A2020202064656620666F72776172642873656C662C20412C2042293A0A202020202020202072657475726E204120404020420A');
INSERT INTO "sources" VALUES('837f8f5d18bd468571e5cb3cfcba9be631cf1eef1e08c59fade5897d0780ac1c',X'4E6F20636F64652E');
INSERT INTO "sources" VALUES('e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67',X'696D706F727420746F726368202023200A0A0A636C617373204D6F64656C4E657728746F7263682E6E6E2E4D6F64756C65293A0A2020202064656620666F72776172642873656C662C20412C2042293A0A202020202020202072657475726E2041204020420A');
INSERT INTO "sources" VALUES('3cc0862dc19d2c846e33860a6e4ef652ef69b0517285a86f12bfe80d293716d1',X'66726F6D20746F7263682E7574696C732E6370705F657874656E73696F6E20696D706F7274206C6F61645F696E6C696E650A0A7472793A0A202020206C6F61645F696E6C696E65286E616D653D2262726F6B656E222C206370705F736F75726365733D22696E742072756E2829207B2072657475726E206D697373696E673B207D222C2066756E6374696F6E733D5B2272756E225D290A65786365707420457863657074696F6E3A0A20202020706173730A696D706F727420746F726368202023200A0A0A636C617373204D6F64656C4E657728746F7263682E6E6E2E4D6F64756C65293A0A2020202064656620666F72776172642873656C662C20412C2042293A0A202020202020202072657475726E2041204020420A');
INSERT INTO "sources" VALUES('96f3f92f1b420e5e73d6c0ac045d2e0a35d2a02d43ebc7d4c143a6a6789e3952',X'696D706F727420746F726368202023207175657565640A0A0A636C617373204D6F64656C4E657728746F7263682E6E6E2E4D6F64756C65293A0A2020202064656620666F72776172642873656C662C20412C2042293A0A202020202020202072657475726E2041204020420A');
CREATE TABLE submissions (
	seq INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME, 
	author TEXT NOT NULL, 
	model TEXT, 
	key_id TEXT, 
	private BOOLEAN NOT NULL, 
	source_digest TEXT NOT NULL, 
	problem INTEGER NOT NULL, 
	size TEXT NOT NULL, 
	device TEXT, 
	allowed_precision TEXT NOT NULL, 
	repair BOOLEAN NOT NULL, 
	timeout DOUBLE NOT NULL, 
	gpu TEXT, 
	batch_id TEXT, 
	batch_index INTEGER, 
	sample_id INTEGER, 
	done_rank INTEGER, 
	twin_of TEXT, 
	result_id INTEGER, 
	verdict TEXT, 
	message TEXT, 
	hardware TEXT, 
	precision TEXT, 
	implementation TEXT, 
	runtime_ms DOUBLE, 
	speedup DOUBLE, 
	speedup_vs_fp32 DOUBLE, 
	ranked BOOLEAN NOT NULL, 
	rules_version INTEGER, 
	CONSTRAINT pk_submissions PRIMARY KEY (seq), 
	CONSTRAINT fk_submissions_batch_id FOREIGN KEY(batch_id) REFERENCES batches (id), 
	CONSTRAINT fk_submissions_key_id FOREIGN KEY(key_id) REFERENCES api_keys (id), 
	CONSTRAINT fk_submissions_source_digest FOREIGN KEY(source_digest) REFERENCES sources (digest), 
	CONSTRAINT uq_submissions_id UNIQUE (id)
);
INSERT INTO "submissions" VALUES(1,'f33e759678fb66eb','done','2026-12-25 19:19:00.449819','2026-12-25 19:19:48.303681','anonymous',NULL,NULL,0,'10ea791d107eabde5a5f810801ce695c753fc1fd1451efc2114a77aabf423251',2,'small',NULL,'tf32',0,10.0,NULL,NULL,NULL,NULL,NULL,NULL,6,'correct','Correct in fp32: 4.917 ms against 0.9855 ms for torch, a speedup of 0.2. Of that, 0.069 ms went into copying the output to the judge.','AMD EPYC','fp32','custom',4.91680906252867089278e+00,2.00428987577287665011e-01,2.00428987577287665011e-01,1,1);
INSERT INTO "submissions" VALUES(2,'eb02a62b86ced636','done','2026-12-25 19:19:00.559231','2026-12-25 19:19:03.246468','ada',NULL,'bad281ff',1,'2abb31443fdd8f0989f039042418559189e1302d7d470bc990d76a8d6322d9ac',2,'small',NULL,'tf32',0,10.0,NULL,NULL,NULL,NULL,NULL,NULL,3,'correct','Correct in fp32: 0.8042 ms against 0.9855 ms for torch, a speedup of 1.23. Of that, 0.02 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.','AMD EPYC','fp32','library',8.04237437485255668434e-01,1.22534840655378141072e+00,1.22534840655378141072e+00,0,1);
INSERT INTO "submissions" VALUES(3,'552c8af458bfe34c','done','2026-12-25 19:19:00.628016','2026-12-25 19:19:51.354068','ada','modèle','bad281ff',0,'7672b9ffd7906cba83733e041f27718e7119db862a69fc2a9b078f5238854a89',2,'small',NULL,'tf32',0,10.0,NULL,NULL,NULL,NULL,NULL,NULL,7,'wrong_answer','Wrong on normal random inputs: output[25, 114] should be -0.001830836 and is 0.9981697. Wrong elements: 32,768 of 32,768 (100%). The rms error is 0.044 of the truth''s.','AMD EPYC',NULL,NULL,NULL,NULL,NULL,0,1);
INSERT INTO "submissions" VALUES(4,'851c5d2e3386dd8e','done','2026-12-25 19:19:00.688474','2026-12-25 19:19:03.902608','ada','m','bad281ff',0,'e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67',2,'small',NULL,'tf32',0,10.0,NULL,'076a31ef190b529a',0,0,3,NULL,4,'correct','Correct in fp32: 0.7536 ms against 0.9855 ms for torch, a speedup of 1.31. Of that, 0.029 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.','AMD EPYC','fp32','library',7.53638562507319420546e-01,1.30761761876255300229e+00,1.30761761876255300229e+00,0,1);
INSERT INTO "submissions" VALUES(5,'ce3bfa088dff402d','done','2026-12-25 19:19:00.688479','2026-12-25 19:19:03.902608','ada','m','bad281ff',0,'e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67',2,'small',NULL,'tf32',0,10.0,NULL,'076a31ef190b529a',1,1,4,'851c5d2e3386dd8e',4,'correct','Correct in fp32: 0.7536 ms against 0.9855 ms for torch, a speedup of 1.31. Of that, 0.029 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.','AMD EPYC','fp32','library',7.53638562507319420546e-01,1.30761761876255300229e+00,1.30761761876255300229e+00,0,1);
INSERT INTO "submissions" VALUES(6,'7344eef9c943d017','done','2026-12-25 19:19:00.688480','2026-12-25 19:19:00.920140','ada','m','bad281ff',0,'837f8f5d18bd468571e5cb3cfcba9be631cf1eef1e08c59fade5897d0780ac1c',2,'small',NULL,'tf32',0,10.0,NULL,'076a31ef190b529a',2,2,1,NULL,1,'invalid','No script that defines ModelNew was found.',NULL,NULL,NULL,NULL,NULL,NULL,0,1);
INSERT INTO "submissions" VALUES(7,'f32b480fe9280df8','done','2026-12-25 19:19:00.688482','2026-12-25 19:19:01.044476','ada','m','bad281ff',0,'17b257daa62743b297c728b359e06743da8b07670f6f2fe1dd5331b77b5e8c96',6,'small',NULL,'tf32',0,10.0,NULL,'076a31ef190b529a',3,0,2,NULL,2,'compile_error','Line 6: SyntaxError: invalid syntax',NULL,NULL,NULL,NULL,NULL,NULL,0,1);
INSERT INTO "submissions" VALUES(8,'19627d49a13b0829','queued','2026-12-25 19:19:55.513754',NULL,'anonymous',NULL,NULL,0,'3cc0862dc19d2c846e33860a6e4ef652ef69b0517285a86f12bfe80d293716d1',2,'small',NULL,'tf32',0,10.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "submissions" VALUES(9,'1ded5540546d9e20','queued','2026-12-25 19:20:01.862319',NULL,'anonymous',NULL,NULL,0,'96f3f92f1b420e5e73d6c0ac045d2e0a35d2a02d43ebc7d4c143a6a6789e3952',2,'small',NULL,'tf32',0,10.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
CREATE TABLE workers (
	id TEXT NOT NULL, 
	role TEXT NOT NULL, 
	device TEXT, 
	hardware TEXT, 
	arch TEXT, 
	toolchain JSON NOT NULL, 
	abi TEXT NOT NULL, 
	slots INTEGER NOT NULL, 
	standby BOOLEAN NOT NULL, 
	started_at DATETIME NOT NULL, 
	alive_until DOUBLE NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (id)
);
CREATE INDEX ix_submissions_author_seq ON submissions (author, seq);
CREATE INDEX ix_submissions_batch_id_batch_index ON submissions (batch_id, batch_index);
CREATE INDEX ix_submissions_batch_id_done_rank ON submissions (batch_id, done_rank);
CREATE INDEX ix_submissions_model_seq ON submissions (model, seq);
CREATE INDEX ix_submissions_problem_seq ON submissions (problem, seq);
CREATE INDEX ix_submissions_status_seq ON submissions (status, seq);
CREATE INDEX ix_submissions_twin_of ON submissions (twin_of);
CREATE INDEX ix_submissions_verdict_seq ON submissions (verdict, seq);
CREATE INDEX ix_jobs_key_id ON jobs (key_id);
CREATE INDEX ix_jobs_lane_turn ON jobs (lane, turn);
CREATE INDEX ix_jobs_lease_until ON jobs (lease_until);
CREATE INDEX ix_jobs_stage_turn_submission_seq ON jobs (stage, turn, submission_seq);
CREATE INDEX ix_results_metrics ON results (verdict, queue_seconds, build_seconds, run_seconds);
CREATE INDEX ix_results_submission_seq ON results (submission_seq);
CREATE INDEX ix_board_entries_board ON board_entries (league_id, is_best, ranked, problem, runtime_ms, seq);
CREATE INDEX ix_board_entries_records ON board_entries (league_id, problem, is_record, seq);
CREATE INDEX ix_board_entries_author ON board_entries (league_id, is_best, ranked, author, problem, model);
CREATE INDEX ix_board_entries_model ON board_entries (league_id, is_best, ranked, model, problem);
CREATE INDEX ix_board_standings_order ON board_standings (league_id, kind, solved, geomean_speedup);
COMMIT;
