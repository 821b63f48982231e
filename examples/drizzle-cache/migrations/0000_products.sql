CREATE TABLE `products` (
	`id` int AUTO_INCREMENT NOT NULL,
	`title` varchar(200) NOT NULL,
	CONSTRAINT `products_id` PRIMARY KEY(`id`)
);
