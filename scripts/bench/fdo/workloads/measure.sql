-- Measured input: pages, and the links between them.
CREATE TABLE page(id INTEGER PRIMARY KEY, title TEXT UNIQUE, size INT);
CREATE TABLE link(source INT, target INT, label TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
INSERT INTO page SELECT i, 'Page ' || (i * 613 % 1009), i * i % 5000 FROM n;
INSERT INTO link SELECT a.id, (a.id * b.id + a.size) % 500 + 1, substr(a.title, 4, b.id + 1)
FROM page a, page b WHERE b.id <= 3;
CREATE INDEX by_source ON link(source, target);
WITH RECURSIVE reached(id) AS (SELECT 1 UNION SELECT target FROM link, reached WHERE source = id)
SELECT count(*) FROM reached;
SELECT title, count(*) AS links FROM link JOIN page ON id = target
GROUP BY title HAVING links > 3 ORDER BY links DESC, title LIMIT 12;
DELETE FROM link WHERE target < 60;
UPDATE page SET size = size + length(title) WHERE id % 3 = 1;
SELECT count(*), avg(size) FROM page WHERE NOT EXISTS (SELECT 1 FROM link WHERE source = id AND target > 250);
