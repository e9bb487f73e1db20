-- Materialized views follow their tables. Change a row here
-- or in the box below, and see which views hear of it.
CREATE TABLE students(id INTEGER PRIMARY KEY,
    first_name TEXT, last_name TEXT, grade INTEGER);
INSERT INTO students VALUES (1, 'Sally', 'Fields', 1),
    (2, 'George', 'Tailor', 2), (3, 'Sally', 'Joel', 4);

CREATE TABLE takes(student INTEGER, course TEXT);
INSERT INTO takes VALUES (1, 'Logic'), (2, 'Logic'),
    (2, 'Compilers'), (3, 'Compilers'), (3, 'Databases');

CREATE MATERIALIZED VIEW sallies AS
    SELECT * FROM students WHERE first_name = 'Sally';
CREATE MATERIALIZED VIEW sallies_mean AS
    SELECT avg(grade) AS grade FROM sallies;
CREATE MATERIALIZED VIEW courses AS
    SELECT course, count(*) AS size, avg(grade) AS mean
    FROM students JOIN takes ON student = id GROUP BY course;

SELECT last_name, course, grade - mean AS above_mean
FROM sallies JOIN takes ON student = id JOIN courses USING (course)
ORDER BY last_name, course;
