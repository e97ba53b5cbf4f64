-- A ledger as format 1 stores it. Never edit this: every later release must open it.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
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
INSERT INTO "daily_usage" VALUES(20812,'support','app','','',1,0,0,0);
INSERT INTO "daily_usage" VALUES(20812,'support','app','next-step@1','jev-1.14.0',2,20622000,20622000,0);
INSERT INTO "daily_usage" VALUES(20812,'support','app','support-desk@1','jev-1.14.0',1,16380000,0,0);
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
	PRIMARY KEY (id)
);
INSERT INTO "decisions" VALUES('dec_0066379e5c41c99bc72b560e93a','support','app','next-step@1','jev-1.14.0',20622000,0,0,'stored-run','{"kind":"hashbrown.decision","version":1,"value":{"step":"refund","urgent":true},"meta":{"step":{"confidence":0.88,"probabilities":{"refund":0.91,"lookup":0.03,"answer":0.03,"human":0.03}},"urgent":{"probability":0.95}},"unsure":[],"usage":{"inputTokens":491,"outputTokens":20},"costUsd":0.000020622,"cache":"miss","id":"dec_0066379e5c41c99bc72b560e93a","schema":"next-step@1","connection":"main","model":"jev-1.14.0","time":"2026-12-25T18:57:37.291417Z","workspace":"support","key":"app","run":"stored-run","api":"decide","fingerprint":"418eba3ae26f49f6c78e89f98ecbfd43","stateDigest":"7a99fbc51b7bd92a78a885e8574cfb06f3a41d1259491b056d21b2ca2d844118","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":6.29,"costUsd":0.000020622}],"latencyMs":7.43,"error":null,"feedback":null,"branch":null,"status":null,"state":"urgent refund"}','{"value":{"step":"human"}}');
INSERT INTO "decisions" VALUES('dec_0066379e5c44d94c94638760024','support','app','next-step@1','jev-1.14.0',0,20622000,0,'stored-run','{"kind":"hashbrown.decision","version":1,"value":{"step":"refund","urgent":true},"meta":{"step":{"confidence":0.88,"probabilities":{"refund":0.91,"lookup":0.03,"answer":0.03,"human":0.03}},"urgent":{"probability":0.95}},"unsure":[],"usage":{"inputTokens":0,"outputTokens":0},"costUsd":0.0,"cache":"hit","id":"dec_0066379e5c44d94c94638760024","schema":"next-step@1","connection":"main","model":"jev-1.14.0","time":"2026-12-25T18:57:37.303956Z","workspace":"support","key":"app","run":"stored-run","api":"decide","fingerprint":"418eba3ae26f49f6c78e89f98ecbfd43","stateDigest":"7a99fbc51b7bd92a78a885e8574cfb06f3a41d1259491b056d21b2ca2d844118","attempts":[],"latencyMs":0.26,"error":null,"feedback":null,"branch":null,"status":null,"state":"urgent refund"}',NULL);
INSERT INTO "decisions" VALUES('dec_0066379e5c455576b95beec806e','support','app','support-desk@1','jev-1.14.0',16380000,0,0,'stored-run','{"kind":"hashbrown.decision","version":1,"value":{"branch":"delivery"},"meta":{"branch":{"confidence":0.88,"probabilities":{"billing":0.04,"delivery":0.92,"other":0.04}}},"unsure":[],"usage":{"inputTokens":390,"outputTokens":20},"costUsd":0.00001638,"cache":"miss","id":"dec_0066379e5c455576b95beec806e","schema":"support-desk@1","connection":"main","model":"jev-1.14.0","time":"2026-12-25T18:57:37.305943Z","workspace":"support","key":"app","run":"stored-run","api":"route","fingerprint":"6b0d92f3f57b650c91bfec2e8f6143ff","stateDigest":"8324c999b9d88479db00d2a88b3cab33633616a33b9750241cce157584f46076","attempts":[{"connection":"main","model":"jev-1.14.0","outcome":"ok","latencyMs":2.0,"costUsd":0.00001638}],"latencyMs":2.4,"error":null,"feedback":null,"branch":"delivery","status":"picked","state":[{"role":"user","content":"delivery"}]}',NULL);
INSERT INTO "decisions" VALUES('dec_0066379e5c46d62725397b1f872','support','app','','',0,0,0,'stored-run','{"kind":"hashbrown.decision","version":1,"value":null,"meta":null,"unsure":[],"usage":{"inputTokens":0,"outputTokens":0},"costUsd":0.0,"cache":null,"id":"dec_0066379e5c46d62725397b1f872","schema":null,"connection":null,"model":null,"time":"2026-12-25T18:57:37.312098Z","workspace":"support","key":"app","run":"stored-run","api":"decide","fingerprint":null,"stateDigest":null,"attempts":[],"latencyMs":0.19,"error":{"code":"invalid_request","reason":"not_found","message":"No schema ''absent'' here. This workspace has: next-step@1, triage@1, support-desk@1."},"feedback":null,"branch":null,"status":null}',NULL);
CREATE TABLE question_sets (
	fingerprint TEXT NOT NULL, 
	schema_label TEXT NOT NULL, 
	last_day INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (fingerprint, schema_label)
);
INSERT INTO "question_sets" VALUES('418eba3ae26f49f6c78e89f98ecbfd43','next-step@1',20812,'{"questions":{"step":{"type":"choice","instructions":"What does this customer need first?","criteria":{"refund":"They want their money back","lookup":"They ask about a particular order","answer":"They have a general question","human":"They want to talk to a person"}},"urgent":{"type":"noul","instructions":"The customer needs help right away"}},"scales":{}}');
INSERT INTO "question_sets" VALUES('6b0d92f3f57b650c91bfec2e8f6143ff','support-desk@1',20812,'{"questions":{"branch":{"type":"choice","instructions":"What is the user''s latest message about?","criteria":{"billing":"Charges, invoices and refunds","delivery":"Late, lost or damaged parcels","other":"Anything else"}}},"scales":{}}');
CREATE TABLE runs (
	run TEXT NOT NULL, 
	workspace TEXT NOT NULL, 
	first_id TEXT NOT NULL, 
	decisions BIGINT NOT NULL, 
	cost BIGINT NOT NULL, 
	unpriced BIGINT NOT NULL, 
	PRIMARY KEY (run, workspace)
);
INSERT INTO "runs" VALUES('stored-run','support','dec_0066379e5c41c99bc72b560e93a',4,37002000,0);
CREATE INDEX decisions_by_workspace ON decisions (workspace, id);
CREATE INDEX decisions_by_run ON decisions (run, workspace, id) WHERE run IS NOT NULL;
CREATE INDEX decisions_with_feedback ON decisions (schema_label) WHERE feedback IS NOT NULL;
CREATE INDEX runs_by_workspace ON runs (workspace, first_id);
CREATE INDEX runs_by_time ON runs (first_id);
CREATE INDEX question_sets_by_schema ON question_sets (schema_label, last_day);
COMMIT;
