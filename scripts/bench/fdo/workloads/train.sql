-- Training input: a shop's customers and orders.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, town TEXT);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INT, item TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
INSERT INTO customer SELECT i, printf('name%x', i * 7919 % 4093), 'town' || (i % 17) FROM n;
CREATE INDEX by_customer ON purchase(customer);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
INSERT INTO purchase SELECT i, i * 31 % 300 + 1, 'item' || (i * i % 101), i % 90 + 0.5 FROM n;
SELECT town, count(*), sum(price) FROM customer JOIN purchase ON customer = customer.id
GROUP BY town ORDER BY 3 DESC;
SELECT name FROM customer WHERE name LIKE '%a%' ORDER BY name LIMIT 10;
UPDATE purchase SET price = price * 2 WHERE item > 'item5';
DELETE FROM purchase WHERE id % 5 = 0;
SELECT count(DISTINCT item), max(price) FROM purchase;
SELECT count(*) FROM customer WHERE id IN (SELECT customer FROM purchase WHERE price > 100);
