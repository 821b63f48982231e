INSERT INTO `products` (`title`) VALUES ('Kettle');--> statement-breakpoint
INSERT INTO `products` (`title`) VALUES ('Toaster');
