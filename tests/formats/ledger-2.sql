-- A ledger as format 2 stores it. Never edit this: every later release must open it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version(version_num);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE attempt_usage (
	day INTEGER NOT NULL,
	workspace TEXT NOT NULL,
	key_name TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	model TEXT NOT NULL,
	connection TEXT NOT NULL,
	purpose TEXT NOT NULL,
	decision_model TEXT NOT NULL,
	decisions BIGINT NOT NULL,
	cost BIGINT NOT NULL,
	saved BIGINT NOT NULL,
	unpriced BIGINT NOT NULL,
	estimated BIGINT NOT NULL,
	PRIMARY KEY (day, workspace, key_name, schema_label, model, connection, purpose, decision_model)
)
 WITHOUT ROWID

;
INSERT INTO "attempt_usage" VALUES(20813,'support','app','next-step@1','jev-1.13.0','strong','live','jev-1.14.0',0,16800000,0,0,0);
INSERT INTO "attempt_usage" VALUES(20813,'support','app','next-step@1','jev-1.14.0','main','live','jev-1.14.0',3,46620000,0,0,0);
INSERT INTO "attempt_usage" VALUES(20813,'support','app','next-step@2','jev-1.14.0','main','shadow','jev-1.14.0',3,40740000,0,0,0);
CREATE TABLE audits (
	decision_id TEXT NOT NULL,
	question TEXT NOT NULL,
	workspace TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	model TEXT NOT NULL,
	accepted BOOLEAN NOT NULL,
	verdict TEXT NOT NULL,
	PRIMARY KEY (decision_id, question)
)
 WITHOUT ROWID

;
INSERT INTO "audits" VALUES('dec_0066382a0d2d1297331a05151fb','step','support','next-step@1','jev-1.14.0',true,'wrong');
INSERT INTO "audits" VALUES('dec_0066382a0d2d1297331a05151fb','urgent','support','next-step@1','jev-1.14.0',true,'skipped');
INSERT INTO "audits" VALUES('dec_0066382a0d30420398a3959d200','step','support','next-step@1','jev-1.13.0',true,'waiting');
INSERT INTO "audits" VALUES('dec_0066382a0d30420398a3959d200','urgent','support','next-step@1','jev-1.13.0',true,'waiting');
INSERT INTO "audits" VALUES('dec_0066382a0d330a5910164b3710a','step','support','next-step@1','jev-1.14.0',false,'waiting');
INSERT INTO "audits" VALUES('dec_0066382a0d330a5910164b3710a','urgent','support','next-step@1','jev-1.14.0',false,'waiting');
CREATE TABLE console_secret (
	id INTEGER NOT NULL,
	secret TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE key_use (
	key_id TEXT NOT NULL, 
	day INTEGER NOT NULL, 
	PRIMARY KEY (key_id)
);
CREATE TABLE console_sign_outs (
	session TEXT NOT NULL,
	expires BIGINT NOT NULL,
	PRIMARY KEY (session)
);
CREATE TABLE daily_usage (
	day INTEGER NOT NULL,
	workspace TEXT NOT NULL,
	key_name TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	model TEXT NOT NULL,
	decisions BIGINT NOT NULL,
	cost BIGINT NOT NULL,
	saved BIGINT NOT NULL,
	unpriced BIGINT NOT NULL,
	PRIMARY KEY (day, workspace, key_name, schema_label, model)
)
 WITHOUT ROWID

;
INSERT INTO "daily_usage" VALUES(20813,'support','app','next-step@1','jev-1.14.0',3,63420000,0,0);
INSERT INTO "daily_usage" VALUES(20813,'support','app','next-step@2','jev-1.14.0',3,40740000,0,0);
CREATE TABLE decide_ledger_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT decide_ledger_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "decide_ledger_version" VALUES('2');
CREATE TABLE decision_series (
	id BIGINT NOT NULL,
	workspace TEXT NOT NULL,
	key_name TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	model TEXT NOT NULL,
	api TEXT NOT NULL,
	outcome TEXT NOT NULL,
	connection TEXT NOT NULL,
	purpose TEXT NOT NULL,
	variant TEXT NOT NULL,
	unsure BOOLEAN NOT NULL,
	escalated BOOLEAN NOT NULL,
	audit BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "decision_series" VALUES(-6257006823841601444,'support','app','next-step@1','jev-1.14.0','decide','ok','main','live','baseline',false,false,true);
INSERT INTO "decision_series" VALUES(-2888553331811153130,'support','app','next-step@1','jev-1.14.0','decide','ok','main','live','baseline',false,true,true);
INSERT INTO "decision_series" VALUES(-1013243118842966472,'support','app','next-step@2','jev-1.14.0','decide','ok','main','shadow','candidate',true,false,false);
INSERT INTO "decision_series" VALUES(52083944824391533,'support','app','next-step@1','jev-1.14.0','decide','ok','main','live','baseline',true,false,true);
INSERT INTO "decision_series" VALUES(3080595409043426880,'support','app','next-step@2','jev-1.14.0','decide','ok','main','shadow','candidate',false,false,false);
CREATE TABLE decisions (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	key_name TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	model TEXT NOT NULL,
	cost BIGINT NOT NULL,
	saved BIGINT NOT NULL,
	unpriced INTEGER NOT NULL,
	run TEXT,
	record TEXT NOT NULL,
	feedback TEXT, purpose TEXT, connection TEXT, rollout TEXT, disagreements TEXT, warnings TEXT, labels TEXT, estimated BIGINT, repeats INTEGER,
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES('dec_0066382a0d2d1297331a05151fb','support','app','next-step@1','jev-1.14.0',12810000,0,0,'stored-run','{"kind":"hashbrown.decision","version":1,"value":{"step":"refund","urgent":true},"meta":{"step":{"confidence":0.88,"probabilities":{"refund":0.91,"lookup":0.03,"answer":0.03,"human":0.03}},"urgent":{"probability":0.95}},"unsure":[],"usage":{"inputTokens":305,"outputTokens":20},"costUsd":0.00001281,"cache":"miss","id":"dec_0066382a0d2d1297331a05151fb","schema":"next-step@1","connection":"main","model":"jev-1.14.0","time":"2026-12-26T05:22:35.332905Z","workspace":"support","key":"app","run":"stored-run","api":"decide","fingerprint":"52cd62d28f8d71ce3cc1ff89e1243310","stateDigest":"7a99fbc51b7bd92a78a885e8574cfb06f3a41d1259491b056d21b2ca2d844118","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":7.54,"costUsd":0.00001281,"startMs":0.0}],"latencyMs":9.01,"error":null,"feedback":null,"branch":null,"status":null,"subject":"customer-81","tags":{"ticket":"4410"},"thresholds":{"step":0.7,"urgent":0.7},"purpose":"live","parent":null,"variant":"baseline","audit":true,"labels":{},"traceId":null,"state":"urgent refund"}','{"value":{"step":"human"}}','live','main','shadow next-step@1 next-step@2 - -',NULL,NULL,'{"step":{"value":"human","author":"app","time":"2026-12-26T05:22:35.413835Z"},"urgent":{"value":null,"author":"app","time":"2026-12-26T05:22:35.413835Z"}}',NULL,NULL);
INSERT INTO "decisions" VALUES('dec_0066382a0d3011ad63af02f683e','support','app','next-step@2','jev-1.14.0',13650000,0,0,NULL,'{"kind":"hashbrown.decision","version":1,"value":{"step":"refund","urgent":true},"meta":{"step":{"confidence":0.88,"probabilities":{"refund":0.9,"lookup":0.02,"answer":0.02,"cancel":0.02,"human":0.02}},"urgent":{"probability":0.95}},"unsure":[],"usage":{"inputTokens":325,"outputTokens":20},"costUsd":0.00001365,"cache":"miss","id":"dec_0066382a0d3011ad63af02f683e","schema":"next-step@2","connection":"main","model":"jev-1.14.0","time":"2026-12-26T05:22:35.345178Z","workspace":"support","key":"app","run":null,"api":"decide","fingerprint":"6f651f3e84b8ef2e9e0f9c6008926aff","stateDigest":"7a99fbc51b7bd92a78a885e8574cfb06f3a41d1259491b056d21b2ca2d844118","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":2.93,"costUsd":0.00001365,"startMs":0.0}],"latencyMs":3.22,"error":null,"feedback":null,"branch":null,"status":null,"subject":"customer-81","tags":{"ticket":"4410"},"thresholds":{"step":0.7,"urgent":0.7},"purpose":"shadow","parent":"dec_0066382a0d2d1297331a05151fb","variant":"candidate","audit":false,"labels":{},"traceId":null}',NULL,'shadow','main','shadow next-step@1 next-step@2 - -','{"step":false,"urgent":false}',NULL,NULL,NULL,NULL);
INSERT INTO "decisions" VALUES('dec_0066382a0d30420398a3959d200','support','app','next-step@1','jev-1.14.0',29652000,0,0,'stored-run','{"kind":"hashbrown.decision","version":1,"value":{"step":"human","urgent":false},"meta":{"step":{"confidence":0.88,"probabilities":{"refund":0.03,"lookup":0.03,"answer":0.03,"human":0.91}},"urgent":{"probability":0.1}},"unsure":[],"usage":{"inputTokens":706,"outputTokens":40},"costUsd":0.000029652,"cache":"miss","id":"dec_0066382a0d30420398a3959d200","schema":"next-step@1","connection":"main","model":"jev-1.14.0","escalated":["step","urgent"],"escalatedTo":{"connection":"strong","model":"jev-1.13.0"},"time":"2026-12-26T05:22:35.345952Z","workspace":"support","key":"app","run":"stored-run","api":"decide","fingerprint":"52cd62d28f8d71ce3cc1ff89e1243310","stateDigest":"79f12017d02f9221700658757b4b887530d34a8dec0e56f4ae4746711f519d4b","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":4.45,"costUsd":0.000012852,"startMs":0.0},{"connection":"strong","model":"jev-1.13.0","outcome":"ok","latencyMs":2.55,"costUsd":0.0000168,"startMs":0.0,"escalation":true}],"latencyMs":7.67,"error":null,"feedback":null,"branch":null,"status":null,"subject":null,"tags":{},"thresholds":{"step":0.7,"urgent":0.7},"purpose":"live","parent":null,"variant":"baseline","audit":true,"labels":{},"traceId":null,"firstAnswers":{"step":{"value":"lookup","meta":{"confidence":0.2,"probabilities":{"refund":0.2,"lookup":0.4,"answer":0.2,"human":0.2}},"threshold":0.7},"urgent":{"value":true,"meta":{"probability":0.55},"threshold":0.7}},"state":"unclear lookup"}',NULL,'live',NULL,'shadow next-step@1 next-step@2 - -',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "decisions" VALUES('dec_0066382a0d323e2dca22cae1376','support','app','next-step@2','jev-1.14.0',13692000,0,0,NULL,'{"kind":"hashbrown.decision","version":1,"value":{"step":"lookup","urgent":true},"meta":{"step":{"confidence":0.2,"probabilities":{"refund":0.16,"lookup":0.36,"answer":0.16,"cancel":0.16,"human":0.16}},"urgent":{"probability":0.55}},"unsure":["step","urgent"],"usage":{"inputTokens":326,"outputTokens":20},"costUsd":0.000013692,"cache":"miss","id":"dec_0066382a0d323e2dca22cae1376","schema":"next-step@2","connection":"main","model":"jev-1.14.0","time":"2026-12-26T05:22:35.354082Z","workspace":"support","key":"app","run":null,"api":"decide","fingerprint":"6f651f3e84b8ef2e9e0f9c6008926aff","stateDigest":"79f12017d02f9221700658757b4b887530d34a8dec0e56f4ae4746711f519d4b","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":4.16,"costUsd":0.000013692,"startMs":0.0}],"latencyMs":4.38,"error":null,"feedback":null,"branch":null,"status":null,"subject":null,"tags":{},"thresholds":{"step":0.7,"urgent":0.7},"purpose":"shadow","parent":"dec_0066382a0d30420398a3959d200","variant":"candidate","audit":false,"labels":{},"traceId":null}',NULL,'shadow','main','shadow next-step@1 next-step@2 - -','{"step":false,"urgent":false}',NULL,NULL,NULL,NULL);
INSERT INTO "decisions" VALUES('dec_0066382a0d330a5910164b3710a','support','app','next-step@1','jev-1.14.0',20958000,0,0,'stored-run','{"kind":"hashbrown.decision","version":1,"value":{"step":"refund","urgent":true},"meta":{"step":{"confidence":0.2,"probabilities":{"refund":0.4,"lookup":0.2,"answer":0.2,"human":0.2}},"urgent":{"probability":0.55}},"unsure":["step","urgent"],"usage":{"inputTokens":499,"outputTokens":20},"costUsd":0.000020958,"cache":"miss","id":"dec_0066382a0d330a5910164b3710a","schema":"next-step@1","connection":"main","model":"jev-1.14.0","time":"2026-12-26T05:22:35.357349Z","workspace":"support","key":"app","run":"stored-run","api":"decide","fingerprint":"52cd62d28f8d71ce3cc1ff89e1243310","stateDigest":"683144a12969e0fd85512737e57b4db93ed15ee760906165a5516d581a77889a","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":2.24,"costUsd":0.000020958,"startMs":0.0},{"connection":"strong","model":"jev-1.13.0","outcome":"overloaded","latencyMs":1.38,"costUsd":0.0,"startMs":0.0,"escalation":true}],"latencyMs":4.25,"error":null,"feedback":null,"branch":null,"status":null,"subject":null,"tags":{},"thresholds":{"step":0.7,"urgent":0.7},"purpose":"live","parent":null,"variant":"baseline","audit":true,"labels":{},"traceId":null,"state":"unclear"}',NULL,'live','main','shadow next-step@1 next-step@2 - -',NULL,'[{"code":"escalation_failed","message":"The unsure answers could not be escalated. Connection strong is overloaded: try again shortly."}]',NULL,NULL,NULL);
INSERT INTO "decisions" VALUES('dec_0066382a0d3452c3cf1c277eba1','support','app','next-step@2','jev-1.14.0',13398000,0,0,NULL,'{"kind":"hashbrown.decision","version":1,"value":{"step":"refund","urgent":true},"meta":{"step":{"confidence":0.2,"probabilities":{"refund":0.36,"lookup":0.16,"answer":0.16,"cancel":0.16,"human":0.16}},"urgent":{"probability":0.55}},"unsure":["step","urgent"],"usage":{"inputTokens":319,"outputTokens":20},"costUsd":0.000013398,"cache":"miss","id":"dec_0066382a0d3452c3cf1c277eba1","schema":"next-step@2","connection":"main","model":"jev-1.14.0","time":"2026-12-26T05:22:35.362604Z","workspace":"support","key":"app","run":null,"api":"decide","fingerprint":"6f651f3e84b8ef2e9e0f9c6008926aff","stateDigest":"683144a12969e0fd85512737e57b4db93ed15ee760906165a5516d581a77889a","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":3.09,"costUsd":0.000013398,"startMs":0.0}],"latencyMs":3.3,"error":null,"feedback":null,"branch":null,"status":null,"subject":null,"tags":{},"thresholds":{"step":0.7,"urgent":0.7},"purpose":"shadow","parent":"dec_0066382a0d330a5910164b3710a","variant":"candidate","audit":false,"labels":{},"traceId":null}',NULL,'shadow','main','shadow next-step@1 next-step@2 - -','{"step":false,"urgent":false}',NULL,NULL,NULL,NULL);
CREATE TABLE erasures (
	before_id TEXT NOT NULL,
	subject_digest TEXT NOT NULL,
	workspace TEXT NOT NULL,
	PRIMARY KEY (before_id, subject_digest, workspace)
);
CREATE TABLE question_sets (
	fingerprint TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	last_day INTEGER NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (fingerprint, schema_label)
);
INSERT INTO "question_sets" VALUES('52cd62d28f8d71ce3cc1ff89e1243310','next-step@1',20813,'{"questions":{"step":{"type":"choice","instructions":"What does this customer need first?","criteria":{"refund":"They want their money back","lookup":"They ask about a particular order","answer":"They ask about products, shops or policies","human":"They want to talk to a person"}},"urgent":{"type":"noul","instructions":"The customer needs help right away"}},"scales":{}}');
INSERT INTO "question_sets" VALUES('6f651f3e84b8ef2e9e0f9c6008926aff','next-step@2',20813,'{"questions":{"step":{"type":"choice","instructions":"What does this customer need first?","criteria":{"refund":"They want their money back","lookup":"They ask about a particular order","answer":"They ask about products, shops or policies","cancel":"To leave","human":"They want to talk to a person"}},"urgent":{"type":"noul","instructions":"The customer needs help right away"}},"scales":{}}');
CREATE TABLE runs (
	run TEXT NOT NULL,
	workspace TEXT NOT NULL,
	first_id TEXT NOT NULL,
	decisions BIGINT NOT NULL,
	cost BIGINT NOT NULL,
	unpriced BIGINT NOT NULL,
	PRIMARY KEY (run, workspace)
);
INSERT INTO "runs" VALUES('stored-run','support','dec_0066382a0d2d1297331a05151fb',3,63420000,0);
CREATE TABLE search_index (
	term BIGINT NOT NULL,
	decision_id TEXT NOT NULL,
	series BIGINT NOT NULL,
	PRIMARY KEY (term, decision_id)
)
 WITHOUT ROWID

;
INSERT INTO "search_index" VALUES(-8862376774407891464,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(-8862376774407891464,'dec_0066382a0d30420398a3959d200',-2888553331811153130);
INSERT INTO "search_index" VALUES(-8862376774407891464,'dec_0066382a0d330a5910164b3710a',52083944824391533);
INSERT INTO "search_index" VALUES(-8510949469103346259,'dec_0066382a0d3452c3cf1c277eba1',-1013243118842966472);
INSERT INTO "search_index" VALUES(-8174460398126361418,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(-7235683588083115654,'dec_0066382a0d30420398a3959d200',-2888553331811153130);
INSERT INTO "search_index" VALUES(-6971484990869182723,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(-6971484990869182723,'dec_0066382a0d3011ad63af02f683e',3080595409043426880);
INSERT INTO "search_index" VALUES(-6971484990869182723,'dec_0066382a0d330a5910164b3710a',52083944824391533);
INSERT INTO "search_index" VALUES(-6971484990869182723,'dec_0066382a0d3452c3cf1c277eba1',-1013243118842966472);
INSERT INTO "search_index" VALUES(-6257006823841601444,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(-5320352113342100034,'dec_0066382a0d323e2dca22cae1376',-1013243118842966472);
INSERT INTO "search_index" VALUES(-4084004890454452979,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(-4084004890454452979,'dec_0066382a0d3011ad63af02f683e',3080595409043426880);
INSERT INTO "search_index" VALUES(-4084004890454452979,'dec_0066382a0d323e2dca22cae1376',-1013243118842966472);
INSERT INTO "search_index" VALUES(-4084004890454452979,'dec_0066382a0d330a5910164b3710a',52083944824391533);
INSERT INTO "search_index" VALUES(-4084004890454452979,'dec_0066382a0d3452c3cf1c277eba1',-1013243118842966472);
INSERT INTO "search_index" VALUES(-3818658042894011043,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(-3818658042894011043,'dec_0066382a0d3011ad63af02f683e',3080595409043426880);
INSERT INTO "search_index" VALUES(-3818658042894011043,'dec_0066382a0d30420398a3959d200',-2888553331811153130);
INSERT INTO "search_index" VALUES(-3818658042894011043,'dec_0066382a0d323e2dca22cae1376',-1013243118842966472);
INSERT INTO "search_index" VALUES(-3818658042894011043,'dec_0066382a0d330a5910164b3710a',52083944824391533);
INSERT INTO "search_index" VALUES(-3818658042894011043,'dec_0066382a0d3452c3cf1c277eba1',-1013243118842966472);
INSERT INTO "search_index" VALUES(-2888553331811153130,'dec_0066382a0d30420398a3959d200',-2888553331811153130);
INSERT INTO "search_index" VALUES(-1013243118842966472,'dec_0066382a0d323e2dca22cae1376',-1013243118842966472);
INSERT INTO "search_index" VALUES(-1013243118842966472,'dec_0066382a0d3452c3cf1c277eba1',-1013243118842966472);
INSERT INTO "search_index" VALUES(52083944824391533,'dec_0066382a0d330a5910164b3710a',52083944824391533);
INSERT INTO "search_index" VALUES(1637033436093148773,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(1637033436093148773,'dec_0066382a0d3011ad63af02f683e',3080595409043426880);
INSERT INTO "search_index" VALUES(1944002905888568222,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(1944002905888568222,'dec_0066382a0d3011ad63af02f683e',3080595409043426880);
INSERT INTO "search_index" VALUES(3080595409043426880,'dec_0066382a0d3011ad63af02f683e',3080595409043426880);
INSERT INTO "search_index" VALUES(3380350935449935434,'dec_0066382a0d30420398a3959d200',-2888553331811153130);
INSERT INTO "search_index" VALUES(3641466559748788298,'dec_0066382a0d323e2dca22cae1376',-1013243118842966472);
INSERT INTO "search_index" VALUES(5971248119568535389,'dec_0066382a0d3011ad63af02f683e',3080595409043426880);
INSERT INTO "search_index" VALUES(5982799985977381132,'dec_0066382a0d30420398a3959d200',-2888553331811153130);
INSERT INTO "search_index" VALUES(7325449277155929642,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
INSERT INTO "search_index" VALUES(7325449277155929642,'dec_0066382a0d30420398a3959d200',-2888553331811153130);
INSERT INTO "search_index" VALUES(7325449277155929642,'dec_0066382a0d330a5910164b3710a',52083944824391533);
INSERT INTO "search_index" VALUES(8002928163500591454,'dec_0066382a0d2d1297331a05151fb',-6257006823841601444);
CREATE TABLE shadow_agreement (
	workspace TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	rollout TEXT NOT NULL,
	question TEXT NOT NULL,
	compared BIGINT NOT NULL,
	agreed BIGINT NOT NULL,
	PRIMARY KEY (workspace, schema_label, rollout, question)
)
 WITHOUT ROWID

;
INSERT INTO "shadow_agreement" VALUES('support','next-step@2','shadow next-step@1 next-step@2 - -','step',3,3);
INSERT INTO "shadow_agreement" VALUES('support','next-step@2','shadow next-step@1 next-step@2 - -','urgent',3,3);
CREATE TABLE traffic_totals (
	hours INTEGER NOT NULL,
	first_hour INTEGER NOT NULL,
	workspace TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	purpose TEXT NOT NULL,
	outcome TEXT NOT NULL,
	rollout TEXT NOT NULL,
	variant TEXT NOT NULL,
	decisions BIGINT NOT NULL,
	unsure BIGINT NOT NULL,
	escalated BIGINT NOT NULL,
	cached BIGINT NOT NULL,
	cost BIGINT NOT NULL,
	saved BIGINT NOT NULL,
	unpriced BIGINT NOT NULL,
	up_to_1_ms BIGINT NOT NULL,
	up_to_3_ms BIGINT NOT NULL,
	up_to_10_ms BIGINT NOT NULL,
	up_to_25_ms BIGINT NOT NULL,
	up_to_50_ms BIGINT NOT NULL,
	up_to_75_ms BIGINT NOT NULL,
	up_to_100_ms BIGINT NOT NULL,
	up_to_150_ms BIGINT NOT NULL,
	up_to_200_ms BIGINT NOT NULL,
	up_to_300_ms BIGINT NOT NULL,
	up_to_500_ms BIGINT NOT NULL,
	up_to_750_ms BIGINT NOT NULL,
	up_to_1000_ms BIGINT NOT NULL,
	up_to_2000_ms BIGINT NOT NULL,
	up_to_4000_ms BIGINT NOT NULL,
	up_to_8000_ms BIGINT NOT NULL,
	up_to_20000_ms BIGINT NOT NULL,
	up_to_60000_ms BIGINT NOT NULL,
	PRIMARY KEY (hours, first_hour, workspace, schema_label, purpose, outcome, rollout, variant)
)
 WITHOUT ROWID

;
INSERT INTO "traffic_totals" VALUES(1,499517,'support','next-step@1','live','ok','shadow next-step@1 next-step@2 - -','baseline',3,1,1,0,63420000,0,0,0,0,3,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0);
INSERT INTO "traffic_totals" VALUES(1,499517,'support','next-step@2','shadow','ok','shadow next-step@1 next-step@2 - -','candidate',3,2,0,0,40740000,0,0,0,0,3,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0);
INSERT INTO "traffic_totals" VALUES(24,499512,'support','next-step@1','live','ok','shadow next-step@1 next-step@2 - -','baseline',3,1,1,0,63420000,0,0,0,0,3,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0);
INSERT INTO "traffic_totals" VALUES(24,499512,'support','next-step@2','shadow','ok','shadow next-step@1 next-step@2 - -','candidate',3,2,0,0,40740000,0,0,0,0,3,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0);
CREATE TABLE unindexed_decisions (
	decision_id TEXT NOT NULL,
	and_older BOOLEAN NOT NULL,
	PRIMARY KEY (decision_id, and_older)
);
CREATE INDEX decisions_by_workspace ON decisions (workspace, id);
CREATE INDEX decisions_by_run ON decisions (run, workspace, id) WHERE run IS NOT NULL;
CREATE INDEX decisions_with_feedback ON decisions (schema_label) WHERE feedback IS NOT NULL;
CREATE INDEX runs_by_workspace ON runs (workspace, first_id);
CREATE INDEX runs_by_time ON runs (first_id);
CREATE INDEX question_sets_by_schema ON question_sets (schema_label, last_day);
CREATE INDEX audits_in_order ON audits (workspace, schema_label, question, model, decision_id);
CREATE INDEX audits_waiting ON audits (workspace, decision_id) WHERE verdict = 'waiting';
CREATE TRIGGER queue_format_1_row AFTER INSERT ON decisions FOR EACH ROW WHEN (NEW.purpose IS NULL) BEGIN INSERT INTO unindexed_decisions (decision_id, and_older) VALUES (NEW.id, false) ON CONFLICT DO NOTHING; END;
COMMIT;
