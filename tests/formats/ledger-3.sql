-- A ledger as format 3 stores it. Never edit this: every later release must open it.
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
INSERT INTO "attempt_usage" VALUES(20816,'support','app','next-step@1','jev-1.14.0','main','live','jev-1.14.0',1,12642000,0,0,0);
INSERT INTO "attempt_usage" VALUES(20816,'support','app','triage@1','jev-1.14.0','main','live','jev-1.14.0',1,19110000,0,0,0);
CREATE TABLE audits (
	decision_id TEXT NOT NULL,
	question TEXT NOT NULL,
	workspace TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	model TEXT NOT NULL,
	accepted BOOLEAN NOT NULL,
	verdict TEXT NOT NULL,
	answers TEXT,
	PRIMARY KEY (decision_id, question)
)
 WITHOUT ROWID

;
INSERT INTO "audits" VALUES('dec_00663bf6f4193c3f3b0152e07e8','step','support','next-step@1','jev-1.14.0',false,'wrong','[["jev-1.14.0","refund",0.2,0.7,false,false,"52cd62d2","canary next-step@1 next-step@1 jev-1.13.0 -","baseline","",null,null,false]]');
INSERT INTO "audits" VALUES('dec_00663bf6f4193c3f3b0152e07e8','urgent','support','next-step@1','jev-1.14.0',false,'right','[["jev-1.14.0",true,0.55,0.7,false,false,"52cd62d2","canary next-step@1 next-step@1 jev-1.13.0 -","baseline","",null,null,false]]');
INSERT INTO "audits" VALUES('dec_00663bf6f448cf52b0c674ec829','tone.anger','support','triage@1','jev-1.14.0',true,'waiting','[["jev-1.14.0",3,1.0,0.4,true,false,"ec8dcc9f",null,null,"",null,null,false]]');
INSERT INTO "audits" VALUES('dec_00663bf6f448cf52b0c674ec829','tone.leaving','support','triage@1','jev-1.14.0',false,'waiting','[["jev-1.14.0",false,0.9,null,false,false,"ec8dcc9f",null,null,"",null,null,false]]');
INSERT INTO "audits" VALUES('dec_00663bf6f448cf52b0c674ec829','topic','support','triage@1','jev-1.14.0',false,'waiting','[["jev-1.14.0","bug",0.88,null,false,false,"ec8dcc9f",null,null,"",null,null,false]]');
CREATE TABLE changes (
	number BIGINT NOT NULL,
	kind TEXT NOT NULL,
	workspace TEXT NOT NULL,
	name TEXT NOT NULL,
	value TEXT,
	actor TEXT,
	PRIMARY KEY (number)
);
INSERT INTO "changes" VALUES(1798523716959988,'key','support','issued','{"id":"key_ce13afc6d4b30054f7fe","digest":"27f4b942b59bfa152605f8f036c4f649ae43384720898f14a4cffe9deaaa1971","scopes":["decide"],"issued_at":"2026-12-29T05:55:16Z","issued_by":"lead","limits":{"budget":{"pico_usd":1000000000000,"per":"day"},"rate_limit":null}}','lead');
INSERT INTO "changes" VALUES(1798523717035979,'rollout','support','next-step@1 jev-1.13.0 -','{"stop":{"at":"2026-12-29T05:55:17.035008Z","by":"lead","cause":"manual"},"resumption":null}','lead');
INSERT INTO "changes" VALUES(1798523718845037,'standing','support','["triage@1","topic","jev-1.14.0",null]','{"terms":"3a58c239d85fd553","status":"unknown","announced":"unknown","is_stalled":false,"is_retired":false,"tuning":"learning","threshold":null,"last_threshold":null,"cause":null,"draws_more":true}',NULL);
INSERT INTO "changes" VALUES(1798523718860507,'standing','support','["triage@1","tone.anger","jev-1.14.0",null]','{"terms":"400939848c724fe4","status":"unknown","announced":"unknown","is_stalled":false,"is_retired":false,"tuning":null,"threshold":null,"last_threshold":null,"cause":null,"draws_more":false}',NULL);
INSERT INTO "changes" VALUES(1798523718882086,'standing','support','["triage@1","tone.leaving","jev-1.14.0",null]','{"terms":"3a58c239d85fd553","status":"unknown","announced":"unknown","is_stalled":false,"is_retired":false,"tuning":"learning","threshold":null,"last_threshold":null,"cause":null,"draws_more":true}',NULL);
CREATE TABLE console_secret (
	id INTEGER NOT NULL,
	secret TEXT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE console_sessions (
	id TEXT NOT NULL,
	key_digest TEXT,
	expires_us BIGINT NOT NULL,
	person_id TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE console_sign_outs (
	session TEXT NOT NULL,
	expires BIGINT NOT NULL,
	PRIMARY KEY (session)
);
CREATE TABLE counters (
	name TEXT NOT NULL,
	last BIGINT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('log',1798523718882086);
INSERT INTO "counters" VALUES('webhook support/HOOK',1798523717036780);
INSERT INTO "counters" VALUES('claims',1798523716858532);
INSERT INTO "counters" VALUES('changes',1798523718882741);
INSERT INTO "counters" VALUES('handoffs_counted',1798523716883273);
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
INSERT INTO "daily_usage" VALUES(20816,'support','app','next-step@1','jev-1.14.0',1,12642000,0,0);
INSERT INTO "daily_usage" VALUES(20816,'support','app','triage@1','jev-1.14.0',1,19110000,0,0);
CREATE TABLE decide_ledger_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY);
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
INSERT INTO "decision_series" VALUES(52083944824391533,'support','app','next-step@1','jev-1.14.0','decide','ok','main','live','baseline',true,false,true);
INSERT INTO "decision_series" VALUES(7480986471310077189,'support','app','triage@1','jev-1.14.0','decide','ok','main','live','',true,false,true);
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
	feedback TEXT,
	purpose TEXT,
	connection TEXT,
	estimated BIGINT,
	repeats INTEGER,
	rollout TEXT,
	disagreements TEXT,
	warnings TEXT,
	labels TEXT,
	all_warnings TEXT,
	label_history TEXT,
	feedback_us BIGINT,
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES('dec_00663bf6f4193c3f3b0152e07e8','support','app','next-step@1','jev-1.14.0',12642000,0,0,NULL,'{"kind":"hashbrown.decision","version":1,"value":{"step":"refund","urgent":true},"meta":{"step":{"confidence":0.2,"probabilities":{"refund":0.4,"lookup":0.2,"answer":0.2,"human":0.2}},"urgent":{"probability":0.55}},"unsure":["step","urgent"],"usage":{"inputTokens":301,"outputTokens":20},"costUsd":0.000012642,"cache":"miss","id":"dec_00663bf6f4193c3f3b0152e07e8","schema":"next-step@1","connection":"main","model":"jev-1.14.0","handoff":{"id":"dec_00663bf6f4193c3f3b0152e07e8","status":"open","dueAt":"2027-01-28T05:55:16.735939Z"},"time":"2026-12-29T05:55:16.735939Z","workspace":"support","key":"app","run":null,"api":"decide","fingerprint":"52cd62d28f8d71ce3cc1ff89e1243310","stateDigest":"ddb7998edca25bd593ecb8ea47e940e02241054e89cfab68afa7aa603fb411ef","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":23.26,"costUsd":0.000012642,"startMs":0.64}],"latencyMs":35.83,"error":null,"feedback":null,"branch":null,"status":null,"subject":"customer-81","tags":{"ticket":"4410"},"thresholds":{"step":0.7,"urgent":0.7},"purpose":"live","parent":null,"variant":"baseline","audit":true,"labels":{},"traceId":null,"state":"unclear 1"}',NULL,'live','main',NULL,NULL,'canary next-step@1 next-step@1 jev-1.13.0 -',NULL,NULL,'{"step":{"value":"lookup","author":"first","time":"2026-12-29T05:55:16.872760Z","blind":true},"urgent":{"value":true,"author":"first","time":"2026-12-29T05:55:16.872760Z","blind":true}}',NULL,'[{"question":"step","value":"lookup","author":"first","time":"2026-12-29T05:55:16.872760Z","blind":true,"withdrawn":null},{"question":"urgent","value":true,"author":"first","time":"2026-12-29T05:55:16.872760Z","blind":true,"withdrawn":null},{"question":"step","value":"human","author":"lead","time":"2026-12-29T05:55:16.910989Z","blind":true,"withdrawn":{"by":"lead","time":"2026-12-29T05:55:16.922190Z"}}]',NULL);
INSERT INTO "decisions" VALUES('dec_00663bf6f448cf52b0c674ec829','support','app','triage@1','jev-1.14.0',19110000,0,0,NULL,'{"kind":"hashbrown.decision","version":1,"value":{"topic":"bug","tone":{"anger":3,"leaving":false}},"meta":{"topic":{"confidence":0.88,"probabilities":{"billing":0.03,"bug":0.91,"account":0.03,"other":0.03}},"tone.anger":{"confidence":1.0,"score":3.0,"probabilities":{"1":0.0,"2":0.0,"3":1.0}},"tone.leaving":{"probability":0.1}},"unsure":["topic","tone.leaving"],"usage":{"inputTokens":455,"outputTokens":20},"costUsd":0.00001911,"cache":"miss","id":"dec_00663bf6f448cf52b0c674ec829","schema":"triage@1","connection":"main","model":"jev-1.14.0","handoff":{"id":"dec_00663bf6f448cf52b0c674ec829","status":"open","dueAt":"2027-01-28T05:55:16.930805Z"},"time":"2026-12-29T05:55:16.930805Z","workspace":"support","key":"app","run":null,"api":"decide","fingerprint":"ec8dcc9f53600baa00f55c2de574e8aa","stateDigest":"49969723b32e2e0953f49e9e3cb8d1284dc6f297717e86f9d15bb65203f94ae9","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":1.21,"costUsd":0.00001911,"startMs":0.37}],"latencyMs":3.76,"error":null,"feedback":null,"branch":null,"status":null,"subject":null,"tags":{},"thresholds":{"tone.anger":0.4},"purpose":"live","parent":null,"variant":null,"audit":true,"labels":{},"traceId":null,"state":"bug"}',NULL,'live','main',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE erasures (
	before_id TEXT NOT NULL,
	subject_digest TEXT NOT NULL,
	workspace TEXT NOT NULL,
	PRIMARY KEY (before_id, subject_digest, workspace)
);
CREATE TABLE events (
	number BIGINT NOT NULL,
	type TEXT NOT NULL,
	workspace TEXT,
	actor TEXT,
	data TEXT NOT NULL,
	decision_id TEXT,
	once TEXT,
	PRIMARY KEY (number)
);
INSERT INTO "events" VALUES(1798523716790141,'handoff.opened','support',NULL,'{"id":"dec_00663bf6f4193c3f3b0152e07e8","status":"open","value":null,"by":null,"dueAt":"2027-01-28T05:55:16.735939Z","endedAt":null,"schema":"next-step@1"}','dec_00663bf6f4193c3f3b0152e07e8',NULL);
INSERT INTO "events" VALUES(1798523716892417,'handoff.answered','support','first','{"id":"dec_00663bf6f4193c3f3b0152e07e8","status":"answered","value":{"step":"lookup","urgent":true},"by":"first","dueAt":"2027-01-28T05:55:16.735939Z","endedAt":"2026-12-29T05:55:16.883273Z","schema":"next-step@1"}','dec_00663bf6f4193c3f3b0152e07e8',NULL);
INSERT INTO "events" VALUES(1798523716927862,'labels.withdrawn','support','lead','{"author":"lead","labels":1}',NULL,NULL);
INSERT INTO "events" VALUES(1798523716942635,'handoff.opened','support',NULL,'{"id":"dec_00663bf6f448cf52b0c674ec829","status":"open","value":null,"by":null,"dueAt":"2027-01-28T05:55:16.930805Z","endedAt":null,"schema":"triage@1"}','dec_00663bf6f448cf52b0c674ec829',NULL);
INSERT INTO "events" VALUES(1798523716961378,'key.issued','support','lead','{"id":"key_ce13afc6d4b30054f7fe","name":"issued","scopes":["decide"],"expires":null}',NULL,NULL);
INSERT INTO "events" VALUES(1798523717036780,'rollout.stopped','support','lead','{"workspace":"support","schema":"next-step","mode":"canary","share":0.0,"baseline":{"schema":"next-step@1","model":"jev-1.14.0","connection":"main","decisions":1,"failures":0,"failureShare":{"value":0.0,"low":0.0,"high":0.7934506856227626},"unsureShare":{"value":1.0,"low":0.20654931437723745,"high":1.0},"escalated":0,"costUsd":0.000012642,"unpriced":0,"costPerDecisionUsd":{"value":0.000012642,"low":0.000012642,"high":0.000012642},"latencyMs":{"value":35.83,"low":35.83,"high":35.83},"labelled":2,"wrong":1,"error":null,"audited":0,"auditedWrong":0},"candidate":{"schema":"next-step@1","model":null,"connection":null,"decisions":0,"failures":0,"failureShare":null,"unsureShare":null,"escalated":0,"costUsd":0.0,"unpriced":0,"costPerDecisionUsd":null,"latencyMs":null,"labelled":0,"wrong":0,"error":null,"audited":0,"auditedWrong":0},"agreement":null,"verdict":"unknown","stopped":{"at":"2026-12-29T05:55:17.035008Z","by":"lead","cause":"manual"},"cause":"manual"}',NULL,NULL);
CREATE TABLE file_access (
	id INTEGER NOT NULL,
	lines TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "file_access" VALUES(1,'{"support":{"0fcab6b75a87920c":"key app: decide","e896c764a5461e93":"key first: review","81aa1652ad086392":"key second: review","74f03e9abaa379d8":"key lead: decide, feedback, manage, records","5c4a747029d095cc":"issued keys"}}');
CREATE TABLE handoffs (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	match_key TEXT,
	shares TEXT,
	status TEXT NOT NULL,
	due_us BIGINT NOT NULL,
	ended_us BIGINT NOT NULL,
	value TEXT,
	ended_by TEXT,
	PRIMARY KEY (id)
);
INSERT INTO "handoffs" VALUES('dec_00663bf6f4193c3f3b0152e07e8','support','next-step@1','802dba390825c33aa836a8545bac0252fb2d4c881e3215149641d536550d12f6',NULL,'answered',1801115716735939,1798523716883273,'{"step":"lookup","urgent":true}','first');
INSERT INTO "handoffs" VALUES('dec_00663bf6f448cf52b0c674ec829','support','triage@1','e5a1fab5d8cc224e433fc4d99e2fd53d3affc6490e476a750d3fd92fc2e7524f',NULL,'open',1801115716930805,0,NULL,NULL);
CREATE TABLE jobs (
	name TEXT NOT NULL,
	holder TEXT NOT NULL,
	lease_ends_us BIGINT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "jobs" VALUES('error_targets','6d729e6697b9e32a',0);
INSERT INTO "jobs" VALUES('file_access','6d729e6697b9e32a',0);
INSERT INTO "jobs" VALUES('ledger_upkeep','6d729e6697b9e32a',0);
INSERT INTO "jobs" VALUES('review_queue','6d729e6697b9e32a',0);
INSERT INTO "jobs" VALUES('webhooks','6d729e6697b9e32a',0);
CREATE TABLE key_use (
	key_id TEXT NOT NULL,
	day INTEGER NOT NULL,
	PRIMARY KEY (key_id)
);
INSERT INTO "key_use" VALUES('e7042da98c7cf839f49df52f42efae32',20816);
INSERT INTO "key_use" VALUES('d26c722ecb7e6a15dcd9298765bd73b7',20816);
INSERT INTO "key_use" VALUES('35bdd6a4fb105497f2d591e7c128fea9',20816);
CREATE TABLE people (
	id TEXT NOT NULL,
	person TEXT NOT NULL,
	signed_in_us BIGINT NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE question_sets (
	fingerprint TEXT NOT NULL,
	schema_label TEXT NOT NULL,
	last_day INTEGER NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (fingerprint, schema_label)
);
INSERT INTO "question_sets" VALUES('52cd62d28f8d71ce3cc1ff89e1243310','next-step@1',20816,'{"questions":{"step":{"type":"choice","instructions":"What does this customer need first?","criteria":{"refund":"They want their money back","lookup":"They ask about a particular order","answer":"They ask about products, shops or policies","human":"They want to talk to a person"}},"urgent":{"type":"noul","instructions":"The customer needs help right away"}},"scales":{}}');
INSERT INTO "question_sets" VALUES('ec8dcc9f53600baa00f55c2de574e8aa','triage@1',20816,'{"questions":{"topic":{"type":"choice","instructions":"What is the ticket about?","criteria":{"billing":"A charge, an invoice or a refund","bug":"The product is broken or shows an error","account":"Logging in or changing account details","other":"Something else"}},"tone.anger":{"type":"score","instructions":"How upset is the customer?","criteria":["The customer is calm","The customer is annoyed","The customer is furious"]},"tone.leaving":{"type":"noul","instructions":"The customer says they will cancel or leave"}},"scales":{"tone.anger":{"1":1,"2":2,"3":3}}}');
CREATE TABLE reported_faults (
	part TEXT NOT NULL,
	fault TEXT NOT NULL,
	PRIMARY KEY (part)
);
INSERT INTO "reported_faults" VALUES('connection main','');
INSERT INTO "reported_faults" VALUES('config','');
CREATE TABLE review_claims (
	id TEXT NOT NULL,
	workspace TEXT NOT NULL,
	kind TEXT NOT NULL,
	reviewer TEXT,
	holder TEXT NOT NULL,
	claimed_us BIGINT NOT NULL,
	lease_ends_us BIGINT NOT NULL,
	released_by TEXT NOT NULL,
	answered_us BIGINT,
	unsent_answer TEXT,
	send_us BIGINT,
	PRIMARY KEY (id)
);
INSERT INTO "review_claims" VALUES('dec_00663bf6f4193c3f3b0152e07e8','support','handoff','first','17b23789c6872649',1798523716834615,0,'',1798523716859022,NULL,NULL);
CREATE TABLE runs (
	run TEXT NOT NULL,
	workspace TEXT NOT NULL,
	first_id TEXT NOT NULL,
	decisions BIGINT NOT NULL,
	cost BIGINT NOT NULL,
	unpriced BIGINT NOT NULL,
	PRIMARY KEY (run, workspace)
);
CREATE TABLE search_index (
	term BIGINT NOT NULL,
	decision_id TEXT NOT NULL,
	series BIGINT NOT NULL,
	PRIMARY KEY (term, decision_id)
)
 WITHOUT ROWID

;
INSERT INTO "search_index" VALUES(-8174460398126361418,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(-6971484990869182723,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(-6041003978060877538,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(-4084004890454452979,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(-3451689708407768717,'dec_00663bf6f448cf52b0c674ec829',7480986471310077189);
INSERT INTO "search_index" VALUES(-902714242494391345,'dec_00663bf6f448cf52b0c674ec829',7480986471310077189);
INSERT INTO "search_index" VALUES(52083944824391533,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(1637033436093148773,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(1944002905888568222,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(4630969425316898898,'dec_00663bf6f448cf52b0c674ec829',7480986471310077189);
INSERT INTO "search_index" VALUES(7325449277155929642,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
INSERT INTO "search_index" VALUES(7325449277155929642,'dec_00663bf6f448cf52b0c674ec829',7480986471310077189);
INSERT INTO "search_index" VALUES(7480986471310077189,'dec_00663bf6f448cf52b0c674ec829',7480986471310077189);
INSERT INTO "search_index" VALUES(8002928163500591454,'dec_00663bf6f4193c3f3b0152e07e8',52083944824391533);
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
INSERT INTO "traffic_totals" VALUES(1,499589,'support','next-step@1','live','ok','canary next-step@1 next-step@1 jev-1.13.0 -','baseline',1,1,0,0,12642000,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0);
INSERT INTO "traffic_totals" VALUES(1,499589,'support','triage@1','live','ok','','',1,1,0,0,19110000,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0);
INSERT INTO "traffic_totals" VALUES(24,499584,'support','next-step@1','live','ok','canary next-step@1 next-step@1 jev-1.13.0 -','baseline',1,1,0,0,12642000,0,0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0);
INSERT INTO "traffic_totals" VALUES(24,499584,'support','triage@1','live','ok','','',1,1,0,0,19110000,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0);
CREATE TABLE unindexed_decisions (
	decision_id TEXT NOT NULL,
	and_older BOOLEAN NOT NULL,
	PRIMARY KEY (decision_id, and_older)
);
CREATE TABLE webhook_deliveries (
	webhook TEXT NOT NULL,
	event_number BIGINT NOT NULL,
	due_us BIGINT,
	attempts INTEGER NOT NULL,
	problem TEXT,
	PRIMARY KEY (webhook, event_number)
);
INSERT INTO "webhook_deliveries" VALUES('support/HOOK',1798523716892417,1798523721152951,2,'It could not be reached.');
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (webhook, due_us);
CREATE INDEX decisions_by_workspace ON decisions (workspace, id);
CREATE INDEX decisions_with_feedback ON decisions (schema_label) WHERE feedback IS NOT NULL;
CREATE INDEX decisions_by_run ON decisions (run, workspace, id) WHERE run IS NOT NULL;
CREATE INDEX runs_by_time ON runs (first_id);
CREATE INDEX runs_by_workspace ON runs (workspace, first_id);
CREATE INDEX question_sets_by_schema ON question_sets (schema_label, last_day);
CREATE INDEX audits_waiting ON audits (workspace, decision_id) WHERE verdict = 'waiting';
CREATE INDEX audits_in_order ON audits (workspace, schema_label, question, model, decision_id);
CREATE INDEX audits_waiting_by_schema ON audits (workspace, schema_label, decision_id) WHERE verdict = 'waiting';
CREATE INDEX handoffs_by_workspace ON handoffs (workspace, id);
CREATE INDEX handoffs_queued_by_schema ON handoffs (workspace, schema_label, due_us, id) WHERE status = 'open' AND shares IS NULL;
CREATE INDEX handoffs_by_status ON handoffs (workspace, status, id);
CREATE INDEX handoffs_due ON handoffs (due_us, id) WHERE status = 'open' AND shares IS NULL;
CREATE INDEX handoffs_by_end ON handoffs (ended_us);
CREATE INDEX handoffs_queued ON handoffs (workspace, due_us, id, status, shares) WHERE status = 'open' AND shares IS NULL;
CREATE INDEX handoffs_shared ON handoffs (shares) WHERE shares IS NOT NULL;
CREATE INDEX handoffs_by_match ON handoffs (match_key) WHERE match_key IS NOT NULL;
CREATE INDEX review_claims_in_order ON review_claims (workspace, claimed_us);
CREATE INDEX review_claims_unsent ON review_claims (send_us) WHERE send_us IS NOT NULL;
CREATE INDEX review_claims_by_answer ON review_claims (workspace, answered_us);
CREATE INDEX changes_by_name ON changes (kind, workspace, name, number);
CREATE INDEX events_by_type ON events (type, number);
CREATE INDEX events_by_workspace ON events (workspace, number);
CREATE UNIQUE INDEX events_once ON events (once) WHERE once IS NOT NULL;
CREATE TRIGGER queue_format_1_row AFTER INSERT ON decisions FOR EACH ROW WHEN (NEW.purpose IS NULL) BEGIN INSERT INTO unindexed_decisions (decision_id, and_older) VALUES (NEW.id, false) ON CONFLICT DO NOTHING; END;
COMMIT;
