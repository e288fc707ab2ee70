BEGIN TRANSACTION;
CREATE TABLE answer_texts (answer INTEGER PRIMARY KEY, notes TEXT NOT NULL,
            text TEXT NOT NULL, raw TEXT NOT NULL, reasoning TEXT NOT NULL);
INSERT INTO "answer_texts" VALUES(1,'[]','<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 40"><title>m1</title><circle cx="20" cy="20" r="15" fill="#f8ed02"/></svg>','<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 40"><title>m1</title><circle cx="20" cy="20" r="15" fill="#f8ed02"/></svg>','');
INSERT INTO "answer_texts" VALUES(2,'[]','<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 40"><title>m2</title><circle cx="20" cy="20" r="15" fill="#1dd43f"/></svg>','<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 40"><title>m2</title><circle cx="20" cy="20" r="15" fill="#1dd43f"/></svg>','');
INSERT INTO "answer_texts" VALUES(3,'[]','quality 1 on Task one','quality 1 on Task one','');
INSERT INTO "answer_texts" VALUES(4,'[]','quality 2 on Task one','quality 2 on Task one','');
INSERT INTO "answer_texts" VALUES(5,'[]','User (turn 1):
  Hello

Assistant (turn 1):
  quality 1 on Hello

User (turn 2):
  Tell me more

Assistant (turn 2):
  quality 1 on Tell me more','quality 1 on Hello

quality 1 on Tell me more','');
INSERT INTO "answer_texts" VALUES(6,'[]','User (turn 1):
  Hello

Assistant (turn 1):
  quality 2 on Hello

User (turn 2):
  Tell me more

Assistant (turn 2):
  quality 2 on Tell me more','quality 2 on Hello

quality 2 on Tell me more','');
INSERT INTO "answer_texts" VALUES(7,'[]','bird','bird','');
INSERT INTO "answer_texts" VALUES(8,'[]','fish','fish','');
INSERT INTO "answer_texts" VALUES(9,'[]','bird','bird','');
INSERT INTO "answer_texts" VALUES(10,'[]','fish','fish','');
INSERT INTO "answer_texts" VALUES(11,'[]','[0,0]','[[0, 0]]','');
INSERT INTO "answer_texts" VALUES(12,'[]','[0,0]','[[0, 0]]','');
INSERT INTO "answer_texts" VALUES(13,'[]','[1,1]','[[1, 1]]','');
INSERT INTO "answer_texts" VALUES(14,'[]','[1,1]','[[1, 1]]','');
INSERT INTO "answer_texts" VALUES(15,'[]','∅','[]','');
INSERT INTO "answer_texts" VALUES(16,'[]','∅','[]

[]','');
INSERT INTO "answer_texts" VALUES(17,'[]','∅','[]','');
INSERT INTO "answer_texts" VALUES(18,'[]','∅','[]

[]','');
CREATE TABLE answers (id INTEGER PRIMARY KEY, uid TEXT NOT NULL, at REAL NOT NULL, batch INTEGER NOT NULL,
    suite INTEGER NOT NULL, player INTEGER NOT NULL, case_name INTEGER NOT NULL,
            variant INTEGER NOT NULL, repeat INTEGER NOT NULL, outcome TEXT NOT NULL,
            task INTEGER NOT NULL, version INTEGER NOT NULL, content INTEGER NOT NULL,
            placeholder INTEGER NOT NULL, picture TEXT, length INTEGER NOT NULL, value TEXT,
            input_tokens INTEGER, output_tokens INTEGER, reasoning_tokens INTEGER, cost_usd REAL,
    subscription INTEGER NOT NULL, seconds REAL, load_seconds REAL NOT NULL, queue_seconds REAL NOT NULL, calls INTEGER NOT NULL);
INSERT INTO "answers" VALUES(1,'17ffce30c4b444cbb21de366',1.79909030864153647423e+09,0,3,1,1,2,0,'ok',9056352018069180491,8860895671506279388,2727222571511925030,0,'3ad391ae14b2e0df94e1c323e27260fe',130,NULL,10,20,NULL,0.0,0,2.08220599961350671947e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(2,'bc3b51fd4fd769debabb86f2',1.79909030873787713052e+09,0,3,2,1,2,0,'ok',9056352018069180491,6168852620810184354,9203282373190289743,0,'35e2a989e0c3f13d0f99023cfddf6a60',130,NULL,10,20,NULL,0.0,0,1.51024300066637806594e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(3,'d8dcca151d714db1c3d04f8a',1799090309.50657,0,5,1,4,2,0,'ok',2581848941902552347,8860895671506279388,9055862956202672883,0,NULL,21,NULL,10,20,NULL,0.0,0,2.1521670005313353613e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(4,'f038c6b546ef9977aca93d5c',1.79909030951184415814e+09,0,5,2,4,2,0,'ok',2581848941902552347,6168852620810184354,103274370394747631,0,NULL,21,NULL,10,20,NULL,0.0,0,1.67493200024182442575e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(5,'e932656976f28ae0f48a3120',1.79909031024771475792e+09,0,6,1,4,2,0,'ok',1894474894626316968,8860895671506279388,1011159182205354537,0,NULL,144,NULL,20,40,NULL,0.0,0,3.61459099985950160771e-03,0.0,0.0,2);
INSERT INTO "answers" VALUES(6,'409f7ced65d2993f3ee49489',1.79909031027050209041e+09,0,6,2,4,2,0,'ok',1894474894626316968,6168852620810184354,2789046064516233165,0,NULL,144,NULL,20,40,NULL,0.0,0,3.47267299912346061319e-03,0.0,0.0,2);
INSERT INTO "answers" VALUES(7,'45c7c697644dbb4da4b8fd60',1.79909031093035316466e+09,0,7,1,4,2,0,'ok',4818287094501036672,8860895671506279388,6893122987731113507,0,NULL,4,'{"answer": "bird"}',10,20,NULL,0.0,0,1.78604000029736198484e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(8,'8783dfe65038a42a831ab849',1.79909031093864464762e+09,0,7,2,4,2,0,'ok',4818287094501036672,6168852620810184354,5459701922066960732,0,NULL,4,'{"answer": "fish"}',10,20,NULL,0.0,0,4.26922799852036405354e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(9,'f715d63918ed7637b6eb6c95',1.79909031156275939938e+09,0,8,1,4,2,0,'ok',4274286740998737074,8860895671506279388,6893122987731113507,0,NULL,4,'{"answer": "bird", "asked": "raw"}',10,20,NULL,0.0,0,2.24600299952726345509e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(10,'2096cf24161535e8224aa814',1.79909031157311201094e+09,0,8,2,4,2,0,'ok',4274286740998737074,6168852620810184354,5459701922066960732,0,NULL,4,'{"answer": "fish", "asked": "raw"}',10,20,NULL,0.0,0,1.50501399912172928452e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(11,'459754ba9e08b609d02d8db1',1.79909031246337342262e+09,0,10,1,4,9,0,'ok',437619711348208096,8860895671506279388,213037173482821347,0,NULL,5,'{"answer": [[0, 0]]}',10,20,NULL,0.0,0,2.22926199967332649976e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(12,'f6d51cc55366a732404fa935',1.79909031249282717708e+09,0,10,1,4,11,0,'ok',2292506196831919948,8860895671506279388,213037173482821347,0,NULL,5,'{"answer": [[0, 0]]}',10,20,NULL,0.0,0,2.05287999961001332849e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(13,'e281d9beb7a1248359929c51',1.79909031250270843508e+09,0,10,2,4,9,0,'ok',437619711348208096,6168852620810184354,8057468910058170610,0,NULL,5,'{"answer": [[1, 1]]}',10,20,NULL,0.0,0,1.87952600026619620621e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(14,'22cc73687ef4884340e8464f',1799090312.50348,0,10,2,4,11,0,'ok',2292506196831919948,6168852620810184354,8057468910058170610,0,NULL,5,'{"answer": [[1, 1]]}',10,20,NULL,0.0,0,1.95810300101584289222e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(15,'f5c5a678c76fd97f8d0b8999',1.7990903131676549911e+09,0,14,1,12,13,0,'ok',5823847336401868745,8860895671506279388,1779050026059082474,0,NULL,1,'{"answer": [], "invented": [], "second_tries": 0}',10,20,NULL,0.0,0,2.34696299958159215748e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(16,'ba8653e8bcaa743c32747acc',1.79909031317174625394e+09,0,14,1,12,15,0,'ok',4736456365041195652,8860895671506279388,1779050026059082474,0,NULL,1,'{"answer": [], "invented": [], "second_tries": 0}',20,40,NULL,0.0,0,7.61902200065378565341e-03,0.0,0.0,2);
INSERT INTO "answers" VALUES(17,'36c7d73efc08bfa5516fd0f0',1.79909031317691707613e+09,0,14,2,12,13,0,'ok',5823847336401868745,6168852620810184354,1779050026059082474,0,NULL,1,'{"answer": [], "invented": [], "second_tries": 0}',10,20,NULL,0.0,0,1.23260199870856013149e-03,0.0,0.0,1);
INSERT INTO "answers" VALUES(18,'0496a0eb594f1e0e35588d04',1.79909031318164062494e+09,0,14,2,12,15,0,'ok',4736456365041195652,6168852620810184354,1779050026059082474,0,NULL,1,'{"answer": [], "invented": [], "second_tries": 0}',20,40,NULL,0.0,0,2.84757299959892407059e-03,0.0,0.0,2);
CREATE TABLE batches (id INTEGER PRIMARY KEY AUTOINCREMENT, suite INTEGER NOT NULL,
            at REAL NOT NULL, visible INTEGER NOT NULL, about TEXT NOT NULL);
CREATE TABLE calls (id INTEGER PRIMARY KEY, uid TEXT NOT NULL, at REAL NOT NULL, batch INTEGER NOT NULL,
    suite INTEGER NOT NULL, key INTEGER NOT NULL, role TEXT NOT NULL,
            player INTEGER NOT NULL, case_name INTEGER NOT NULL, variant INTEGER NOT NULL, error TEXT,
            finish TEXT NOT NULL, input_tokens INTEGER, output_tokens INTEGER, reasoning_tokens INTEGER, cost_usd REAL,
    subscription INTEGER NOT NULL, seconds REAL, load_seconds REAL NOT NULL, queue_seconds REAL NOT NULL, text TEXT NOT NULL, reasoning TEXT NOT NULL);
INSERT INTO "calls" VALUES(1,'614701840df4405bd43a3bd6',1.79909030838507366179e+09,0,3,7738406860250389957,'entrant',1,1,2,NULL,'stop',10,20,NULL,0.0,0,2.08220599961350671947e-03,0.0,0.0,'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 40"><title>m1</title><circle cx="20" cy="20" r="15" fill="#f8ed02"/></svg>','');
INSERT INTO "calls" VALUES(2,'66373f9fcc89320c28e39e65',1.79909030864642381663e+09,0,3,1771523911402786175,'entrant',2,1,2,NULL,'stop',10,20,NULL,0.0,0,1.51024300066637806594e-03,0.0,0.0,'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 40"><title>m2</title><circle cx="20" cy="20" r="15" fill="#1dd43f"/></svg>','');
INSERT INTO "calls" VALUES(3,'b11b0c2219ada7d329f45e99',1.79909030877038836476e+09,0,3,7864066974916061046,'judge',3,1,2,NULL,'stop',10,20,NULL,0.0,0,2.80342900077812373638e-03,0.0,0.0,'{"reason": "it is better", "winner": "tie"}','');
INSERT INTO "calls" VALUES(4,'6991a05a93850543310b9eb6',1.79909030877164912223e+09,0,3,1363874655840635145,'judge',3,1,2,NULL,'stop',10,20,NULL,0.0,0,0.00222419200144941,0.0,0.0,'{"reason": "it is better", "winner": "tie"}','');
INSERT INTO "calls" VALUES(5,'9f001ab851fdf90bf463d7b2',1.79909030878092098234e+09,0,3,4505275880435382896,'judge',4,1,2,NULL,'stop',10,20,NULL,0.0,0,2.37100799859035760164e-03,0.0,0.0,'{"reason": "it is better", "winner": "tie"}','');
INSERT INTO "calls" VALUES(6,'47a72150acc76fc3ed3cb6e6',1.79909030878462123867e+09,0,3,8514948968626151108,'judge',4,1,2,NULL,'stop',10,20,NULL,0.0,0,3.91867100006493274122e-03,0.0,0.0,'{"reason": "it is better", "winner": "tie"}','');
INSERT INTO "calls" VALUES(7,'a449f763c7f9b9ad82148ec9',1.79909030950492763523e+09,0,5,6250575713003411566,'entrant',1,4,2,NULL,'stop',10,20,NULL,0.0,0,2.1521670005313353613e-03,0.0,0.0,'quality 1 on Task one','');
INSERT INTO "calls" VALUES(8,'a5864d28f1726cf825eb318b',1.7990903095108919143e+09,0,5,6698096084576962669,'entrant',2,4,2,NULL,'stop',10,20,NULL,0.0,0,1.67493200024182442575e-03,0.0,0.0,'quality 2 on Task one','');
INSERT INTO "calls" VALUES(9,'92af52650c164e3891244b9b',1.79909030954846453666e+09,0,5,8039550020102401753,'judge',3,4,2,NULL,'stop',10,20,NULL,0.0,0,2.09547099984774831682e-03,0.0,0.0,'{"reason": "it is better", "winner": "B"}','');
INSERT INTO "calls" VALUES(10,'4483152e974dbc6ada697f89',1.7990903095507934093e+09,0,5,7938500522011429264,'judge',3,4,2,NULL,'stop',10,20,NULL,0.0,0,2.0142479988862760365e-03,0.0,0.0,'{"reason": "it is better", "winner": "A"}','');
INSERT INTO "calls" VALUES(11,'733d06fe6f3fb794c1bc776e',1.79909030955941057206e+09,0,5,4657607010150678841,'judge',4,4,2,NULL,'stop',10,20,NULL,0.0,0,1.45916700057568959891e-03,0.0,0.0,'{"reason": "it is better", "winner": "B"}','');
INSERT INTO "calls" VALUES(12,'c1b1c61dc4fb2eb117f216b0',1.79909030956282877918e+09,0,5,6388465608733114307,'judge',4,4,2,NULL,'stop',10,20,NULL,0.0,0,2.00941899856843519955e-03,0.0,0.0,'{"reason": "it is better", "winner": "A"}','');
INSERT INTO "calls" VALUES(13,'7ebbfcbef306cc977ce205f7',1.79909031023293948178e+09,0,6,3716597131180079190,'entrant',1,4,2,NULL,'stop',10,20,NULL,0.0,0,2.2074709995649755001e-03,0.0,0.0,'quality 1 on Hello','');
INSERT INTO "calls" VALUES(14,'8b653f919db7624cd485205b',1.79909031024408960341e+09,0,6,7000461915257250724,'simulator',4,4,2,NULL,'stop',10,20,NULL,0.0,0,1.74755799889680929481e-03,0.0,0.0,'Tell me more','');
INSERT INTO "calls" VALUES(15,'b482c9906fb954ee55a5a0be',1.7990903102468914985e+09,0,6,6817790320909350373,'entrant',1,4,2,NULL,'stop',10,20,NULL,0.0,0,1.4071200002945261076e-03,0.0,0.0,'quality 1 on Tell me more','');
INSERT INTO "calls" VALUES(16,'b5c6089b5d003bf9d59ae311',1.79909031025219511988e+09,0,6,5910529534148458161,'entrant',2,4,2,NULL,'stop',10,20,NULL,0.0,0,1.70095999965269584208e-03,0.0,0.0,'quality 2 on Hello','');
INSERT INTO "calls" VALUES(17,'1d5d43aaad44b3abd4cfdc73',1.79909031026646804808e+09,0,6,2018909959610414393,'simulator',4,4,2,NULL,'stop',10,20,NULL,0.0,0,1.6085469997051404789e-03,0.0,0.0,'Tell me more','');
INSERT INTO "calls" VALUES(18,'3421c2a531058b34f505532f',1.79909031026969599724e+09,0,6,7279097155260716755,'entrant',2,4,2,NULL,'stop',10,20,NULL,0.0,0,1.7717129994707647711e-03,0.0,0.0,'quality 2 on Tell me more','');
INSERT INTO "calls" VALUES(19,'a2f65220c151339bdb3efdea',1.79909031028647541997e+09,0,6,5427362233553128858,'judge',3,4,2,NULL,'stop',10,20,NULL,0.0,0,1.43685500006540678441e-03,0.0,0.0,'{"reason": "it is", "answer": "yes"}','');
INSERT INTO "calls" VALUES(20,'b359dc5b87afdd385c351779',1799090310.29042,0,6,8152847023292703410,'judge',3,4,2,NULL,'stop',10,20,NULL,0.0,0,1.86970700087840668857e-03,0.0,0.0,'{"reason": "it is", "answer": "yes"}','');
INSERT INTO "calls" VALUES(21,'fd0bd269fc106f759f434454',1.79909031029324436188e+09,0,6,5951675735123426213,'judge',3,4,2,NULL,'stop',10,20,NULL,0.0,0,1.64796200078853871673e-03,0.0,0.0,'{"reason": "it is", "answer": "yes"}','');
INSERT INTO "calls" VALUES(22,'fe5661704a3d36b0aa851db8',1.7990903109288263321e+09,0,7,1786490677954237213,'entrant',1,4,2,NULL,'stop',10,20,NULL,0.0,0,1.78604000029736198484e-03,0.0,0.0,'bird','');
INSERT INTO "calls" VALUES(23,'1f6696feca498ad4e5afb09e',1.79909031093762516971e+09,0,7,2263063600768986275,'entrant',2,4,2,NULL,'stop',10,20,NULL,0.0,0,4.26922799852036405354e-03,0.0,0.0,'fish','');
INSERT INTO "calls" VALUES(24,'2ff899addf706bf2e0861dc5',1.7990903115610053539e+09,0,8,401634383379528536,'entrant',1,4,2,NULL,'stop',10,20,NULL,0.0,0,2.24600299952726345509e-03,0.0,0.0,'bird','');
INSERT INTO "calls" VALUES(25,'d5f548a12e1d39eedafb8384',1.79909031157205605505e+09,0,8,2107254052790924128,'entrant',2,4,2,NULL,'stop',10,20,NULL,0.0,0,1.50501399912172928452e-03,0.0,0.0,'fish','');
INSERT INTO "calls" VALUES(26,'95a066d50d233a2c95b05d52',1.79909031246140980716e+09,0,10,1031871204764214681,'entrant',1,4,9,NULL,'stop',10,20,NULL,0.0,0,2.22926199967332649976e-03,0.0,0.0,'[[0, 0]]','');
INSERT INTO "calls" VALUES(27,'d669d763f0ed8e54b01119ed',1.79909031249141430856e+09,0,10,3491530130591700269,'entrant',1,4,11,NULL,'stop',10,20,NULL,0.0,0,2.05287999961001332849e-03,0.0,0.0,'[[0, 0]]','');
INSERT INTO "calls" VALUES(28,'138c19f96e73dda9795f2b6e',1.79909031249995326993e+09,0,10,4927662968206885624,'entrant',2,4,9,NULL,'stop',10,20,NULL,0.0,0,1.87952600026619620621e-03,0.0,0.0,'[[1, 1]]','');
INSERT INTO "calls" VALUES(29,'a7ef473e861721b9739ade6e',1.79909031250180101394e+09,0,10,8585119890568595465,'entrant',2,4,11,NULL,'stop',10,20,NULL,0.0,0,1.95810300101584289222e-03,0.0,0.0,'[[1, 1]]','');
INSERT INTO "calls" VALUES(30,'488635e6789ab000c874368c',1.7990903131648983955e+09,0,14,8043002170627951740,'entrant',1,12,13,NULL,'stop',10,20,NULL,0.0,0,2.34696299958159215748e-03,0.0,0.0,'[]','');
INSERT INTO "calls" VALUES(31,'a0c2a42e5dc15a86e26f91cc',1.79909031316759037972e+09,0,14,396469358725065293,'entrant',1,12,15,NULL,'stop',10,20,NULL,0.0,0,6.21697200040216557681e-03,0.0,0.0,'[]','');
INSERT INTO "calls" VALUES(32,'d2e2d2d66fc7d19680302f90',1.79909031317069983482e+09,0,14,7897942891081669039,'entrant',1,12,15,NULL,'stop',10,20,NULL,0.0,0,0.00140205000025162,0.0,0.0,'[]','');
INSERT INTO "calls" VALUES(33,'612b5593e56bfe1e5bd5055f',1.79909031317530608172e+09,0,14,634702888825939972,'entrant',2,12,13,NULL,'stop',10,20,NULL,0.0,0,1.23260199870856013149e-03,0.0,0.0,'[]','');
INSERT INTO "calls" VALUES(34,'f142fd84f1fb48197f0716d7',1.79909031317826724047e+09,0,14,4870965749702173336,'entrant',2,12,15,NULL,'stop',10,20,NULL,0.0,0,1.64301299992075655609e-03,0.0,0.0,'[]','');
INSERT INTO "calls" VALUES(35,'4e4cd5f14b7c0b4c994b5b02',1.79909031318072199822e+09,0,14,8674041010999900495,'entrant',2,12,15,NULL,'stop',10,20,NULL,0.0,0,1.2045599996781675145e-03,0.0,0.0,'[]','');
CREATE TABLE digests (config INTEGER PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE facts (id INTEGER PRIMARY KEY, uid TEXT NOT NULL, at REAL NOT NULL, batch INTEGER NOT NULL,
    suite INTEGER NOT NULL, topic TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL);
INSERT INTO "facts" VALUES(1,'dbedc0a4929083db653937eb',1.7990903133171994686e+09,0,7,'label subject','1','3412418409633577830');
INSERT INTO "facts" VALUES(2,'e471a22270fab2f6d02e6b1d',1.7990903133322579861e+09,0,10,'label subject','2','701679162020776960');
CREATE TABLE labels (id INTEGER PRIMARY KEY, uid TEXT NOT NULL, at REAL NOT NULL, batch INTEGER NOT NULL,
    suite INTEGER NOT NULL, case_name INTEGER NOT NULL, judge INTEGER NOT NULL,
            action TEXT NOT NULL, value TEXT NOT NULL, note TEXT NOT NULL);
INSERT INTO "labels" VALUES(1,'be2547885e7e3fc506e08622',1.79909031331651449205e+09,0,7,4,5,'label','"bird"','');
INSERT INTO "labels" VALUES(2,'92e0ae6cabe1df08363b8df5',1.79909031333172202103e+09,0,10,4,5,'label','[[0, 0]]','');
CREATE TABLE marks (id INTEGER PRIMARY KEY, uid TEXT NOT NULL, at REAL NOT NULL, batch INTEGER NOT NULL,
    suite INTEGER NOT NULL, answer INTEGER NOT NULL, item TEXT NOT NULL,
            judge INTEGER NOT NULL, value TEXT NOT NULL, basis INTEGER NOT NULL,
            attempt INTEGER NOT NULL, blind INTEGER NOT NULL, reason TEXT NOT NULL);
INSERT INTO "marks" VALUES(1,'1ab947a639baa1f9ace81746',1.79909031028951644894e+09,0,6,5,'polite',3,'yes',4480459569994714626,0,1,'it is');
INSERT INTO "marks" VALUES(2,'c2a7ee0eaec23863dfc001fd',1.79909031029399037356e+09,0,6,6,'polite',3,'yes',4480459569994714626,0,1,'it is');
INSERT INTO "marks" VALUES(3,'edc2e51ad5804ca0bf66c066',1.79909031029457569129e+09,0,6,6,'polite',3,'yes',4480459569994714626,1,1,'it is');
INSERT INTO "marks" VALUES(4,'5696e4f5325e08bdc633bda0',1799090313.3488,0,6,5,'polite',5,'no',1204527773142872127,0,1,'');
CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
INSERT INTO "names" VALUES(1,'1');
INSERT INTO "names" VALUES(2,'default');
INSERT INTO "names" VALUES(3,'drawing');
INSERT INTO "names" VALUES(4,'one');
INSERT INTO "names" VALUES(5,'text');
INSERT INTO "names" VALUES(6,'dialogue');
INSERT INTO "names" VALUES(7,'classify');
INSERT INTO "names" VALUES(8,'complete');
INSERT INTO "names" VALUES(9,'box_2d');
INSERT INTO "names" VALUES(10,'grid');
INSERT INTO "names" VALUES(11,'neutral');
INSERT INTO "names" VALUES(12,'task-01');
INSERT INTO "names" VALUES(13,'blocks-12');
INSERT INTO "names" VALUES(14,'records');
INSERT INTO "names" VALUES(15,'blocks-6');
CREATE TABLE players (id INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE, role TEXT NOT NULL,
            name TEXT NOT NULL, human INTEGER NOT NULL, label TEXT NOT NULL, family TEXT NOT NULL,
            model TEXT NOT NULL, config INTEGER NOT NULL);
INSERT INTO "players" VALUES(1,'7bfe8098f4b370d7022e3207','entrant','m1',0,'','','ollama:m1',2758397327654822317);
INSERT INTO "players" VALUES(2,'d126112cabfdd791f4b0af10','entrant','m2',0,'','','ollama:m2',5423684143750217712);
INSERT INTO "players" VALUES(3,'42071824e7e45a46e5222420','judge','eye',0,'','','ollama:eye',3008232312385932134);
INSERT INTO "players" VALUES(4,'af99ea0bc1302eca8d95c3e1','judge','sim',0,'','','ollama:sim',8942013919713720775);
INSERT INTO "players" VALUES(5,'610748ed2e16e66d04a89f15','judge','ana',1,'','','',0);
CREATE TABLE retractions (id INTEGER PRIMARY KEY, at REAL NOT NULL, batch INTEGER NOT NULL,
            record TEXT NOT NULL, target INTEGER NOT NULL, UNIQUE (record, target));
CREATE TABLE reveals (suite INTEGER NOT NULL, judge INTEGER NOT NULL, at REAL NOT NULL,
            last_answer INTEGER NOT NULL, PRIMARY KEY (suite, judge, last_answer));
CREATE TABLE revisions (imports INTEGER NOT NULL, players INTEGER NOT NULL);
INSERT INTO "revisions" VALUES(0,5);
CREATE TABLE runs (id INTEGER PRIMARY KEY, started REAL NOT NULL, seen REAL NOT NULL,
            pid INTEGER NOT NULL, state TEXT NOT NULL, stop_asked INTEGER NOT NULL,
            progress TEXT NOT NULL);
INSERT INTO "runs" VALUES(1,1799090308.24362,1.79909030878944516183e+09,13199,'finished',0,'{"state": "finished", "suite": "drawing", "pid": 13199, "started": 1799090308.2430682, "seconds": 0.5462147419984831, "eta_seconds": null, "budget_usd": null, "stopping": false, "message": "", "warnings": [], "models": [{"id": "m1", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 9605.197566288996, "seconds": 0.0020822059996135067, "seconds_per_call": 0.0020822059996135067, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "m2", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 13242.901964237028, "seconds": 0.001510243000666378, "seconds_per_call": 0.001510243000666378, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "eye", "role": "judge", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 7956.049189522765, "seconds": 0.005027621002227534, "seconds_per_call": 0.002513810501113767, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "sim", "role": "judge", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 6359.625031508262, "seconds": 0.00628967899865529, "seconds_per_call": 0.003144839499327645, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}]}');
INSERT INTO "runs" VALUES(2,1.79909030936051154135e+09,1.79909030956609940522e+09,13215,'finished',0,'{"state": "finished", "suite": "text", "pid": 13215, "started": 1799090309.3599474, "seconds": 0.20597826599987457, "eta_seconds": null, "budget_usd": null, "stopping": false, "message": "", "warnings": [], "models": [{"id": "m1", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 9292.959140746198, "seconds": 0.0021521670005313354, "seconds_per_call": 0.0021521670005313354, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "m2", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 11940.783265895228, "seconds": 0.0016749320002418244, "seconds_per_call": 0.0016749320002418244, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "eye", "role": "judge", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 9733.025545620461, "seconds": 0.004109718998734024, "seconds_per_call": 0.002054859499367012, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "sim", "role": "judge", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 11532.076762654873, "seconds": 0.003468585999144125, "seconds_per_call": 0.0017342929995720624, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}]}');
INSERT INTO "runs" VALUES(3,1.79909031013090920441e+09,1.79909031029624748234e+09,13224,'finished',0,'{"state": "finished", "suite": "dialogue", "pid": 13224, "started": 1799090310.130356, "seconds": 0.16568090399960056, "eta_seconds": null, "budget_usd": null, "stopping": false, "message": "", "warnings": [], "models": [{"id": "m1", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 11066.258949229607, "seconds": 0.0036145909998595016, "seconds_per_call": 0.0018072954999297508, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "m2", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 11518.504624563391, "seconds": 0.0034726729991234606, "seconds_per_call": 0.0017363364995617303, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "sim", "role": "simulator", "state": "done", "done": 0, "total": 0, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 11918.578237767522, "seconds": 0.0033561049986019498, "seconds_per_call": 0.0016780524993009749, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "eye", "role": "judge", "state": "done", "done": 3, "total": 3, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 3, "input_tokens": 30, "output_tokens": 60, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 12110.144179142328, "seconds": 0.004954524001732352, "seconds_per_call": 0.0016515080005774507, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}]}');
INSERT INTO "runs" VALUES(4,1.79909031086442255976e+09,1.79909031094006919863e+09,13232,'finished',0,'{"state": "finished", "suite": "classify", "pid": 13232, "started": 1799090310.863934, "seconds": 0.07585737799854542, "eta_seconds": null, "budget_usd": null, "stopping": false, "message": "", "warnings": [], "models": [{"id": "m1", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 11197.957490688985, "seconds": 0.001786040000297362, "seconds_per_call": 0.001786040000297362, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "m2", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 4684.687725024673, "seconds": 0.004269227998520364, "seconds_per_call": 0.004269227998520364, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}]}');
INSERT INTO "runs" VALUES(5,1.79909031149653625492e+09,1.79909031157443952565e+09,13238,'finished',0,'{"state": "finished", "suite": "complete", "pid": 13238, "started": 1799090311.495928, "seconds": 0.078368529000727, "eta_seconds": null, "budget_usd": null, "stopping": false, "message": "", "warnings": [], "models": [{"id": "m1", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 8904.70760912144, "seconds": 0.0022460029995272635, "seconds_per_call": 0.0022460029995272635, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "m2", "role": "entrant", "state": "done", "done": 1, "total": 1, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 1, "input_tokens": 10, "output_tokens": 20, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 13288.912934810747, "seconds": 0.0015050139991217293, "seconds_per_call": 0.0015050139991217293, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}]}');
INSERT INTO "runs" VALUES(6,1.79909031216430735592e+09,1.79909031250482511518e+09,13244,'finished',0,'{"state": "finished", "suite": "grid", "pid": 13244, "started": 1799090312.163742, "seconds": 0.34090207400004147, "eta_seconds": null, "budget_usd": null, "stopping": false, "message": "", "warnings": [], "models": [{"id": "m1", "role": "entrant", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 9341.119469343708, "seconds": 0.00428214199928334, "seconds_per_call": 0.00214107099964167, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "m2", "role": "entrant", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 2, "input_tokens": 20, "output_tokens": 40, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 10423.102386040227, "seconds": 0.003837629001282039, "seconds_per_call": 0.0019188145006410195, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}]}');
INSERT INTO "runs" VALUES(7,1.79909031309228086472e+09,1.7990903131827952862e+09,13258,'finished',0,'{"state": "finished", "suite": "records", "pid": 13258, "started": 1799090313.0916874, "seconds": 0.09099288000106753, "eta_seconds": null, "budget_usd": null, "stopping": false, "message": "", "warnings": [], "models": [{"id": "m1", "role": "entrant", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 3, "input_tokens": 30, "output_tokens": 60, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 6020.478658013524, "seconds": 0.009965985000235378, "seconds_per_call": 0.0033219950000784593, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}, {"id": "m2", "role": "entrant", "state": "done", "done": 2, "total": 2, "partly_done": 0.0, "reused": 0, "failed": 0, "undelivered": 0, "calls": 3, "input_tokens": 30, "output_tokens": 60, "reasoning_tokens": null, "streaming_tokens": 0, "tokens_per_second": 14705.251619082239, "seconds": 0.004080174998307484, "seconds_per_call": 0.0013600583327691613, "load_seconds": 0.0, "queue_seconds": 0.0, "cost_usd": 0.0, "known_cost_usd": 0.0, "subscription": false, "cause": ""}]}');
CREATE TABLE sittings (token TEXT PRIMARY KEY, judge INTEGER NOT NULL, place TEXT NOT NULL,
            seen REAL NOT NULL);
CREATE TABLE verdicts (id INTEGER PRIMARY KEY, uid TEXT NOT NULL, at REAL NOT NULL, batch INTEGER NOT NULL,
    suite INTEGER NOT NULL, judge INTEGER NOT NULL, a INTEGER NOT NULL,
            b INTEGER NOT NULL, pick INTEGER NOT NULL, blind INTEGER NOT NULL, basis INTEGER NOT NULL,
            reason TEXT NOT NULL);
INSERT INTO "verdicts" VALUES(1,'63df6bf5d0c235463740e7ab',1.79909030877251338957e+09,0,3,3,2,1,2,1,7505963962823757302,'it is better');
INSERT INTO "verdicts" VALUES(2,'c9e9b521fb31a020066752de',1.79909030877391076094e+09,0,3,3,1,2,2,1,7505963962823757302,'it is better');
INSERT INTO "verdicts" VALUES(3,'4e4e22821b24f89774e4d110',1.79909030878196406363e+09,0,3,4,1,2,2,1,7093949668908300464,'it is better');
INSERT INTO "verdicts" VALUES(4,'7200a5df7fb67cf4f8c7d507',1.79909030878584861755e+09,0,3,4,2,1,2,1,7093949668908300464,'it is better');
INSERT INTO "verdicts" VALUES(5,'31aca241e77e514783b0ec6b',1.79909030955065011971e+09,0,5,3,3,4,1,1,768754500861786556,'it is better');
INSERT INTO "verdicts" VALUES(6,'6bd6994394503f347b5fc17f',1.79909030955337524409e+09,0,5,3,4,3,0,1,768754500861786556,'it is better');
INSERT INTO "verdicts" VALUES(7,'33958455d47e3e54d7a0353a',1.79909030956105899816e+09,0,5,4,3,4,1,1,68510513664904442,'it is better');
INSERT INTO "verdicts" VALUES(8,'88def80c2b587aa4e281a0c5',1.79909030956402230267e+09,0,5,4,4,3,0,1,68510513664904442,'it is better');
INSERT INTO "verdicts" VALUES(9,'62aff14e2359a509045a114f',1.79909031326474881176e+09,0,3,5,1,2,0,1,0,'');
INSERT INTO "verdicts" VALUES(10,'6548f60b9697272da9857dc9',1.79909031329379153255e+09,0,5,5,3,4,0,1,0,'');
CREATE INDEX calls_by_key ON calls (key);
CREATE INDEX calls_failed ON calls (suite) WHERE error IS NOT NULL;
CREATE INDEX answers_by_suite ON answers (suite);
CREATE INDEX verdicts_by_suite ON verdicts (suite, id, batch, judge, a, b, pick, blind, basis);
CREATE INDEX facts_by_topic ON facts (suite, topic);
CREATE UNIQUE INDEX calls_by_uid ON calls (suite, uid);
CREATE UNIQUE INDEX answers_by_uid ON answers (suite, uid);
CREATE UNIQUE INDEX verdicts_by_uid ON verdicts (suite, uid);
CREATE UNIQUE INDEX labels_by_uid ON labels (suite, uid);
CREATE UNIQUE INDEX marks_by_uid ON marks (suite, uid);
CREATE UNIQUE INDEX facts_by_uid ON facts (suite, uid);
DELETE FROM "sqlite_sequence";
COMMIT;
PRAGMA user_version = 1;
